"""Count each row once, though users save a table again under another name, in another format or on another tab."""

from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import Any

import numpy as np
import pandas as pd

from similitude.arrays import Mask
from similitude.errors import DataError, SettingError, listed
from similitude.study import rows, sheets
from similitude.study.parts import FILE_AND_SHEET
from similitude.study.settings import FILE_NAME, Settings
from similitude.study.vocabulary import FAULT

_RESAVED = 1e-5  # a spreadsheet saves numbers to the digits that it shows


def merge_copies(table: pd.DataFrame, settings: Settings, notes: list[str]) -> pd.DataFrame:
    """A planned run counts once, though it stands in a sheet, in that sheet saved again, and among its results."""
    if table["rank"].isna().all():
        return table
    paths = table.index.to_series().map(sheets.path_in)
    keys, original = _planned_runs(table, paths, settings)
    if not len(keys := keys[keys["rank"].notna() & keys.duplicated(keep=False)]):
        return table
    # "ok" and "pending" say no more than an empty cell, and must not hide the "failed" of another copy.
    table = table.assign(status=table["status"].where(~rows.has_status(table["status"], "")))
    entered = [*_entered(settings), *(f"{name}_achieved" for name in settings.inputs)]
    recorded, filled = paths.str.endswith(".json"), table[[*entered, "status", FAULT]].notna().any(axis=1)
    # The row that is kept is a sheet's, and one that was filled in if there is one; else the original.
    keys = keys.loc[(4 * recorded + 2 * ~filled + ~original)[keys.index].sort_values(kind="stable").index]
    groups = keys.index.to_series().groupby([keys[name] for name in keys.columns])
    kept, turn = groups.transform("first"), groups.cumcount()
    for number in range(1, int(turn.max()) + 1):
        copies = keys.index[(turn == number) & filled[keys.index]]
        first, second = table.loc[kept[copies]], table.loc[copies]
        _check_agree(first, second, [*settings.inputs, *entered])
        table = table.where(table.notna(), second.set_axis(first.index).reindex(table.index))
    dropped = keys.index[turn > 0]
    if len(twice := _places(table)[dropped][~recorded[dropped]].unique()):
        notes.append(f"Rows of {listed(twice)} also stand in another copy of the sheet. Each run counts once.")
    return table.drop(index=dropped)


def without_copied_tables(table: pd.DataFrame, settings: Settings, notes: list[str]) -> pd.DataFrame:
    """Without each table whose every row stands in another, under the same process or one such as "Rig A (2)"."""
    places, process = _places(table), table[settings.process].fillna("")
    if places.nunique() < 2:
        return table
    values = table.drop(columns=settings.process)
    keys = pd.util.hash_pandas_object(values.apply(_rounded), index=False)
    measured = values[[name for name in _entered(settings) if name in values.columns]].notna().any(axis=1)
    # One row alone may be a repeat that came out the same.
    doubled = (keys.duplicated(keep=False).groupby(places).all()) & (measured.groupby(places).sum() > 1)
    stated = {settings.new.name, *settings.processes, *(rule.process for rule in settings.exclude)}
    cited = {row.rpartition(":")[0] for rule in settings.exclude for row in rule.rows}
    kept = pd.Series(True, index=table.index)
    for place in sorted(set(doubled.index[doubled]) - cited, key=lambda place: (-len(place), place)):
        own = places == place
        mine = set(zip(keys[own], process[own], strict=True))
        others = kept & ~own & keys.isin(keys[own])
        for other, theirs in keys[others].groupby(places[others]):
            if _stand_in(mine, theirs, process[theirs.index], stated):
                notes.append(f"{place} only repeats rows of {other}. Each counts once.")
                kept &= ~own
                break
    _refuse_namesakes(places[kept], process[kept], settings)
    return table[kept]


def _refuse_namesakes(places: "pd.Series[str]", process: "pd.Series[str]", settings: Settings) -> None:
    """Tabs of one name that are no copies may be one rig on two days, or "Sheet1" of two rigs."""
    by_tab = ("sheet", "zone", FILE_AND_SHEET)
    patterns = [PurePosixPath(entry.path) for entry in settings.files if entry.process_from in by_tab]
    firsts: dict[str, str] = {}
    for row, name in process[~places.duplicated()].items():
        path = sheets.path_in(str(row))
        tabbed = any(PurePosixPath(path) == pattern or fnmatchcase(path, str(pattern)) for pattern in patterns)
        if tabbed and name not in settings.processes and (first := firsts.setdefault(name, path)) != path:
            if PurePosixPath(first).stem == PurePosixPath(path).stem:
                raise SettingError(
                    f"{first} and {path} would both give the process {name!r}. Rename one of the files, or add "
                    f'[processes."{name}"] to {FILE_NAME} if they hold the same process.'
                )
            raise SettingError(
                f"{first} and {path} each have a sheet or zone {name!r}. If those are different processes, set "
                f'`process_from = "{FILE_AND_SHEET}"` in {FILE_NAME}, or "file" if each file is one process. If they '
                f'are one, add [processes."{name}"]. To `init`, say so with --process {FILE_AND_SHEET}, file or sheet.'
            )


def _stand_in(
    mine: set[tuple[int, str]], keys: "pd.Series[Any]", process: "pd.Series[str]", stated: Collection[str | None]
) -> bool:
    names = dict(zip(keys, process, strict=True))
    return mine <= set(zip(keys, process, strict=True)) or all(
        key in names and names[key] and names[key] in name and name not in stated for key, name in mine
    )


def _planned_runs(
    table: pd.DataFrame, paths: "pd.Series[str]", settings: Settings
) -> tuple[pd.DataFrame, "pd.Series[bool]"]:
    """For each row, what it shares with its copies; and whether it stands in a sheet as `plan` named it."""
    places = _places(table)
    keys = pd.DataFrame({"origin": paths.map(sheets.origin_of), "rank": table["rank"]})
    keys["repeat"] = keys.groupby([paths, "rank"], dropna=False).cumcount()  # a user may add a row for a repeat
    first_tab = places == places.groupby(paths).transform("first")
    original = first_tab & (paths.map(lambda path: str(PurePosixPath(path).with_suffix(""))) == keys["origin"])
    original &= paths.map(lambda path: sheets.number_of(PurePosixPath(path).name) > 0)
    ranked = pd.DataFrame({"row": table.index, "place": places, "rank": table["rank"]})
    ranked["turn"] = ranked.groupby(["place", "rank"], dropna=False).cumcount()
    original &= ~places.isin(_renumbered(table, ranked[original].dropna(), settings))
    stray = ~(first_tab & keys["origin"].isin(keys["origin"][original]))
    # Where its name does not tell which sheet a row came from, its rank and its settings or predictions do.
    pairs = _paired(table, ranked[stray].dropna(), ranked[original], settings)
    # Two sheets can plan the same run. The one that shares more rows with the copy is its source.
    shared = pairs.groupby(["place", "place_original"])["row"].transform("size")
    pairs = pairs.loc[shared.sort_values(kind="stable").index].drop_duplicates("row", keep="last")
    source = pd.Series(table.index, index=table.index)
    source[pairs["row"]] = pairs["row_original"].to_numpy()
    return keys.loc[source].set_axis(table.index), original


def _paired(table: pd.DataFrame, copies: pd.DataFrame, originals: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    """The rows of each that one model planned at one rank, with the same settings or the same predictions."""
    pairs = copies.merge(originals, on=["rank", "turn"], suffixes=("", "_original"))
    one, other = table.loc[pairs["row"]], table.loc[pairs["row_original"]]
    settable = [name for name, given in settings.inputs.items() if given.settable]
    alike = _all_same(one, other, settable) | _all_same(one, other, [f"{name}_predicted" for name in settings.outputs])
    return pairs[alike & ~_differ(one["model_hash"], other["model_hash"])]


def _renumbered(table: pd.DataFrame, ranked: pd.DataFrame, settings: Settings) -> list[str]:
    """The sheets that are an earlier one, filled in and saved under a later number."""
    results = table[_entered(settings)]
    done = results.notna().any(axis=1)
    pairs = _paired(table, ranked[done.groupby(ranked["place"]).transform("any")[ranked.index]], ranked, settings)
    sizes, found = ranked["place"].value_counts(), []
    for _, shared in pairs.groupby(["place", "place_original"]):
        place, source = shared["place"].iloc[0], shared["place_original"].iloc[0]
        if source < place and len(shared) == min(sizes[place], sizes[source]):
            later, earlier = shared["row"], shared["row_original"]
            # Runs that were skipped are planned again, and a sheet may serve again for repeats, with other readings.
            closed = done[earlier].any() or rows.has_status(table["status"][earlier], "failed", "excluded").any()
            if not closed or np.isclose(results.loc[later], results.loc[earlier], rtol=_RESAVED, atol=0).any():
                found.append(place)
    return found


def _places(table: pd.DataFrame) -> "pd.Series[str]":
    return pd.Series([row.rpartition(":")[0] for row in table.index.tolist()], index=table.index, dtype=object)


def _entered(settings: Settings) -> list[str]:
    """The outputs, and what is measured for them."""
    return [*settings.outputs, *(source for name in settings.outputs for source in sheets.sources_of(name, settings))]


def _rounded(cells: "pd.Series[Any]") -> "pd.Series[Any]":
    """Without the last digits, which a change of format or unit disturbs."""
    with np.errstate(over="ignore"):
        return cells.astype(np.float32) if cells.dtype.kind == "f" else cells.fillna("")


def _differ(one: "pd.Series[Any]", other: "pd.Series[Any]") -> Mask:
    """Where both have a value, and not the same."""
    a, b = one.to_numpy(), other.to_numpy()
    same = a == b if a.dtype == object else np.isclose(a, b, rtol=_RESAVED, atol=0)
    return np.asarray(~same & pd.notna(a) & pd.notna(b))


def _all_same(one: pd.DataFrame, other: pd.DataFrame, names: Sequence[str]) -> Mask:
    same = one[names].notna().all(axis=1).to_numpy() & other[names].notna().all(axis=1).to_numpy()
    return np.asarray(np.all([same, *(~_differ(one[name], other[name]) for name in names)], axis=0))


def _check_agree(first: pd.DataFrame, second: pd.DataFrame, names: Sequence[str]) -> None:
    for name in names:
        if (differ := _differ(first[name], second[name])).any():
            k = int(differ.argmax())
            raise DataError(
                f"{first.index[k]} and {second.index[k]} are the same planned run, but give {name!r} as "
                f"{first[name].iloc[k]} and {second[name].iloc[k]}. Move the wrong file out of runs/, or empty `rank` "
                "in one if they are two runs."
            )
