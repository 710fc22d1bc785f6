"""The rules that apply to rows: achieved and expected inputs, exclusions, statuses and faults."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from similitude.arrays import Mask
from similitude.errors import DataError, SettingError, did_you_mean, listed
from similitude.study import sheets
from similitude.study.roles import heads_sweeps
from similitude.study.settings import FILE_NAME, Settings, refuse_unknown
from similitude.study.vocabulary import FAULT, Vocabulary
from similitude.tables import name_key

_STATUSES = {
    "": ("", "ok", "done", "good", "pending"),
    "failed": ("failed", "fail", "blow-out", "flame-out", "unstart", "crash", "crashed", "timeout", "timed out"),
    "excluded": ("excluded", "exclude", "skipped", "skip", "cancelled"),
}
_PURPOSES = {"fit": ("", "fit", "released"), "verify": ("verify", "verification")}


def use_achieved(table: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    """Each input becomes what was achieved, and what was asked for is kept as `x_commanded`."""
    changes: dict[str, Any] = {}
    for name in settings.inputs:
        commanded = table[f"{name}_commanded"].where(table[f"{name}_commanded"].notna(), table[name])
        achieved = table[f"{name}_achieved"].where(table[f"{name}_achieved"].notna(), table[name])
        changes |= {name: achieved.where(achieved.notna(), commanded), f"{name}_commanded": commanded}
    return table.assign(**changes)


def use_expected(table: pd.DataFrame, settings: Settings, notes: list[str]) -> pd.DataFrame:
    """An input that cannot be set has its expected value until it is measured."""
    done = table[list(settings.outputs)].notna().any(axis=1)
    for name, given in settings.inputs.items():
        if given.expected is not None and (empty := table[name].isna()).any():
            if len(rows := table.index[empty & done]):
                notes.append(f"{name!r} was not filled in for {listed(rows)}, so its expected value stands in.")
            expected = table[f"{name}_expected"].where(table[f"{name}_expected"].notna(), given.expected)
            table = table.assign(**{name: table[name].where(~empty, expected)})
    return table


def exclusions(table: pd.DataFrame, settings: Settings, units: Mapping[str, str], notes: list[str]) -> "pd.Series[Any]":
    """The reason that study.toml gives for leaving each row out, or None."""
    reasons = pd.Series(None, index=table.index, dtype=object)
    for number, rule in enumerate(settings.exclude, 1):
        place, chosen = f"{FILE_NAME}, exclude[{number}]", np.ones(len(table), dtype=bool)
        if unknown := [row for row in rule.rows if row not in table.index]:
            raise SettingError(f"{place}: there is no row {unknown[0]!r}. Name rows like {table.index[0]!r}.")
        if rule.rows:
            chosen &= table.index.isin(rule.rows)
        if rule.process:
            names = [*table[settings.process].dropna().unique(), settings.new.name]
            refuse_unknown(f"exclude[{number}]", [rule.process], names, "a process in the tables")
            chosen &= (table[settings.process] == rule.process).to_numpy()
        if rule.where:
            chosen &= rule.where.holds(table, units)
        if not chosen.any():
            notes.append(f"{place} matches no row.")
        reasons[chosen & reasons.isna()] = rule.reason
    return reasons


def gaps(table: pd.DataFrame, settings: Settings) -> "pd.Series[Any]":
    """Why a row of the existing tables cannot be used, or None. A process may lack an input in all its rows."""
    reasons = pd.Series(None, index=table.index, dtype=object)
    done = table[list(settings.outputs)].notna().any(axis=1)
    for name in settings.inputs:
        elsewhere = table[settings.process].isin(table[settings.process][done & table[name].notna()].unique())
        reasons[table[name].isna() & elsewhere] = f"no value for {name!r}"
    reasons[~done] = "no value for any output"
    return reasons


def has_status(cells: "pd.Series[Any]", *meanings: str) -> "pd.Series[bool]":
    return cells.map(_word_key).isin([_word_key(word) for meaning in meanings for word in _STATUSES[meaning]])


def states(table: pd.DataFrame, released: Callable[[str], bool]) -> pd.DataFrame:
    """The new process's rows with `status`, `purpose` and `model_hash` in their standard spellings."""
    status = _standard(table["status"], _STATUSES)
    purpose = _standard(table["purpose"], _PURPOSES)
    for row in table.index[purpose == "verify"]:
        purpose[row] = "fit" if released(sheets.path_in(row)) else "verify"
    note = table["note"].where(table["note"].notna() | (status == ""), table["status"])
    hashes = table["model_hash"].map(lambda text: text.removeprefix(sheets.HASH_MARK), na_action="ignore")
    return table.assign(status=status, purpose=purpose, note=note.fillna(""), model_hash=hashes.astype(object))


def refuse_faults(table: pd.DataFrame, remedy: str) -> None:
    if len(faults := table[FAULT].dropna()):
        _refuse(faults.index, faults.iloc[0], remedy)


def refuse_empty(table: pd.DataFrame, names: Sequence[str], remedy: str) -> None:
    for name in names:
        _refuse(table.index[table[name].isna()], f"column {name!r} is empty", remedy)


def refuse_unfilled_sweeps(table: pd.DataFrame, settings: Settings) -> None:
    """Rows without an input are left out, which must not befall all but the first of each sweep."""
    for name in (name for name in settings.inputs if table[name].hasnans):
        lost = table[name].isna() & table[list(settings.outputs)].notna().any(axis=1)
        places = table.index.map(lambda row: row.rpartition(":")[0])
        for _, cells in table[name].groupby([places, table[settings.process]], sort=False):
            if heads_sweeps(cells) and lost[cells.index].sum() > 1:
                fault = f"column {name!r} is empty, as if it were typed only where it changes"
                _refuse(cells.index[cells.isna()], fault, f"{how_to_fill(name)} If not, name the rows in [[exclude]].")


def how_to_fill(name: str) -> str:
    return (
        f'If an empty cell means the one above, give the file `fill_down = ["{name}"]` in {FILE_NAME}, '
        f'or `init` the option --read "fill_down={name}".'
    )


def refuse_strange_labels(table: pd.DataFrame, existing: pd.DataFrame, settings: Settings, columns: Vocabulary) -> None:
    """A mistyped category must not become a new one."""
    for name in (name for name in settings.inputs if columns[name].text):
        known = [*(settings.inputs[name].categories or ()), *existing[name].dropna().unique()]
        if len(strange := table[name][table[name].notna() & ~table[name].isin(known)]):
            remedy = f"{did_you_mean(strange.iloc[0], known)} A new one goes in `categories` in {FILE_NAME}."
            _refuse(strange.index, f"column {name!r} holds {strange.iloc[0]!r}", remedy)


def note_repeats(table: pd.DataFrame, settings: Settings, notes: list[str]) -> None:
    """Two measurements seldom agree in every digit, but a row that was pasted twice does."""
    if len(repeats := table.index[table.duplicated([*settings.inputs, *settings.outputs])]):
        notes.append(f"The same settings and results as in an earlier row are in {listed(repeats)}. All count as runs.")


def note_unfinished(pending: pd.DataFrame, settings: Settings, notes: list[str]) -> None:
    """A plan neither avoids nor makes up for a pending run, so one that came to nothing must be marked."""
    achieved = pending[[f"{name}_achieved" for name in settings.inputs]].notna().any(axis=1)
    if len(begun := pending.index[achieved | (pending["note"] != "")]):
        notes.append(
            f"A note or an achieved value, but no result, is in {listed(begun)}. Plans take it as still to come. "
            "Under `status`, write 'failed' if the rig failed there, or 'skipped' if only the reading was lost."
        )


def note_far_from_plan(table: pd.DataFrame, existing: pd.DataFrame, settings: Settings, notes: list[str]) -> None:
    """A slipped decimal point in an achieved value spoils the fit, and no other run is near enough to contradict it."""
    for name, given in settings.inputs.items():
        if table[name].dtype == object:
            continue
        planned = table[f"{name}_commanded" if given.settable else f"{name}_expected"].fillna(table[name])
        known = pd.Series([existing[name].min(), existing[name].max(), *(given.range or given.levels or ())])
        span = known.max() - known.min()
        if span > 0 and len(far := table.index[(table[name] - planned).abs() > span]):
            notes.append(
                f"{name!r} is further from its planned value than its whole range in {listed(far)}: "
                f"{table[name][far[0]]:g} against {planned[far[0]]:g}. Check it for a typing error or another unit."
            )
        beyond = (planned - planned.clip(known.min(), known.max())).abs()
        if span > 0 and (given.range or given.levels) and len(far := table.index[beyond > span]):
            notes.append(
                f"{name!r} is far outside its range in {listed(far)}: {planned[far[0]]:g} against {known.min():g} to "
                f"{known.max():g}. Check it for a typing error or another unit."
            )


def spread_evenly(table: pd.DataFrame, inputs: Sequence[str], count: int) -> Mask:
    """`count` rows, each as far as can be from those before it, whatever the order of the rows."""
    chosen = np.zeros(len(table), dtype=bool)
    x = table[list(inputs)].rank(method="dense", pct=True).fillna(0).to_numpy(dtype=float)
    order = np.lexsort(table.select_dtypes(float).rank(method="dense").fillna(0).to_numpy().T)
    x = x[order]
    distance = -((x - x.mean(axis=0)) ** 2).sum(axis=1) if len(x) else np.empty(0)  # start at the centre
    for step in range(min(count, len(x))):
        chosen[order[pick := int(distance.round(9).argmax())]] = True
        distance = np.minimum(distance if step else np.inf, ((x - x[pick]) ** 2).sum(axis=1))
        distance[pick] = -1
    return chosen


def _refuse(rows: "pd.Index[Any]", fault: str, remedy: str) -> None:
    """Raise for the first of these rows, if there are any."""
    if len(rows):
        place, _, line = str(rows[0]).rpartition(":")
        others = f" (the first of {len(rows):,} such rows)" if len(rows) > 1 else ""
        raise DataError(f"{place}, row {line}: {fault}{others}. {remedy}")


def _standard(cells: "pd.Series[Any]", meanings: Mapping[str, Sequence[str]]) -> "pd.Series[Any]":
    known = {_word_key(word): meaning for meaning, words in meanings.items() for word in words}
    found = cells.map(lambda word: known.get(_word_key(word)))
    if len(strange := cells[found.isna()]):
        choices = " or ".join(repr(meaning) for meaning in meanings if meaning)
        remedy = f"Write {choices} there, or nothing, and put remarks under 'note'."
        _refuse(strange.index, f"column {cells.name!r} holds {strange.iloc[0]!r}", remedy)
    return found.astype(object)


def _word_key(word: Any) -> str:
    return "" if pd.isna(word) else name_key(str(word).replace("-", ""))
