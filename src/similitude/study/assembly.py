"""From study.toml and the files that it names to tables in the study's terms."""

import hashlib
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import pandas as pd

from similitude.errors import DataError, SettingError, did_you_mean, listed
from similitude.study import rows, sheets
from similitude.study.parts import Part, read_parts
from similitude.study.settings import FILE_NAME, FileSettings, Settings, refuse_unknown
from similitude.study.sorting import Sorter
from similitude.study.unit_notes import refuse_fractions, unit_notes
from similitude.study.vocabulary import FAULT, Vocabulary, combine, declared, settle, translate, units_of
from similitude.units import same_unit


def assemble(folder: Path, settings: Settings) -> dict[str, Any]:
    """The fields of a `Study`."""
    notes: list[str] = []
    shared = declared(settings)
    columns = shared | sheets.sheet_columns(settings, shared)
    # The run sheets of one study are the existing tables of the next.
    tabled = list(dict.fromkeys([*shared, "status", *(f"{name}_achieved" for name in settings.inputs)]))
    old = _old_parts(folder, settings, tabled, notes)
    new = _new_parts(folder, settings, columns, notes)
    _check_named(old, new, settings, shared)
    _check_complete(old, new, settings, notes)
    new += sheets.read_results(folder, columns)
    columns = settle(columns, settings, old, new)
    translated = {part: translate(part, columns) for part in old + new}
    notes += unit_notes(columns, translated)
    tables = Sorter(folder, settings, columns, notes).sort(
        combine((translated[part] for part in old), {name: columns[name] for name in tabled}),
        combine((translated[part] for part in new), columns),
    )
    for name in (name for name in settings.outputs if same_unit(columns[name].unit, "%")):
        refuse_fractions(name, tables["existing"][name], {part: translated[part] for part in new})
    paths = [FILE_NAME, *(part.path for part in old + new), *sheets.result_paths(folder), *sheets.release_paths(folder)]
    return tables | {
        "units": units_of(columns),
        "columns": columns,
        "files": {path: _sha256(folder / path) for path in dict.fromkeys(paths) if (folder / path).is_file()},
        "notes": tuple(dict.fromkeys(notes)),
    }


def assemble_points(
    path: Path, entry: FileSettings, settings: Settings, columns: Vocabulary, notes: list[str]
) -> pd.DataFrame:
    """A table of the new process from outside the study, without the rows that it marks as failed or excluded."""
    parts = read_parts(Path(), entry.model_copy(update={"path": path.as_posix()}), columns, settings, notes)
    for part in parts:
        _check_new(part, settings, _available(part, settings, set(settings.configuration)), results=False)
    table = rows.states(combine((translate(part, columns) for part in parts), columns), lambda path: False)
    names = table[settings.process]
    others = (names != settings.new.name) & (names.nunique() > 1)
    if len(dropped := table.index[others | (table["status"] != "")]):
        notes.append(f"Left out, as failed, excluded or of another process: {listed(dropped)}.")
    table = rows.use_achieved(table.drop(index=dropped), settings)
    rows.refuse_faults(table, "Correct the cell.")
    return table.drop(columns=FAULT)


def _old_parts(folder: Path, settings: Settings, names: Sequence[str], notes: list[str]) -> list[Part]:
    parts: list[Part] = []
    firsts: dict[str, Path] = {}
    for entry in settings.files:
        parts += (own := read_parts(folder, entry, names, settings, notes))
        for path in (Path(part.path) for part in own if entry.process_from == "file"):
            if (first := firsts.setdefault(path.stem, path)).parent != path.parent:
                raise SettingError(
                    f"{first.as_posix()} and {path.as_posix()} would both be the process {path.stem!r}. Replace "
                    f'`process_from` in {FILE_NAME} by `constants = {{ {settings.process} = "its name" }}` for each, '
                    f'or by `from_name = "{{{settings.process}}}"` if they are one process.'
                )
    return parts


def _new_parts(folder: Path, settings: Settings, columns: Vocabulary, notes: list[str]) -> list[Part]:
    """A sheet that is named under [[new.files]] is read as it says there."""
    parts = [p for entry in settings.new.files for p in read_parts(folder, entry, columns, settings, notes)]
    named = {(folder / part.path).resolve() for part in parts}
    for path in sheets.sheet_paths(folder, notes):
        if (folder / path).resolve() not in named:
            try:
                tables = read_parts(folder, FileSettings(path=path), columns, settings, notes)
            except DataError as error:
                raise DataError(
                    f"{error} A setting for this file goes under [[new.files]] in {FILE_NAME}. "
                    f"If it holds no runs, move it out of {sheets.FOLDER}/."
                ) from None
            parts += tables
            for part in (part for part in tables if part.unused):
                notes.append(f"{part.place} has columns that are not used: {listed(map(repr, part.unused))}.")
    return parts


def _check_named(old: Sequence[Part], new: Sequence[Part], settings: Settings, named: Vocabulary) -> None:
    """Every column that study.toml names must be somewhere."""
    for part in old:
        if settings.process not in part.frame.columns:
            raise DataError(
                f"{part.place} has no column {settings.process!r} to name its process.{_hint(settings.process, part)} "
                f'Otherwise set `process_from` to "file", "sheet" or "zone" in {FILE_NAME}.'
            )
    refuse_unknown("units", settings.units, named, "a column that the study reads")
    tabled = {name for part in old for name in part.frame.columns}
    found = tabled.union(settings.derived, *settings.processes.values())
    found |= {name for part in new for name in part.frame.columns} - {*settings.inputs, *settings.outputs}
    # Only sheets that are still to come need the new runs' uncertainties, or the sources of what old tables hold.
    found |= {output.uncertainty for output in settings.outputs.values() if isinstance(output.uncertainty, str)}
    found |= {source for name in tabled for source in sheets.sources_of(name, settings)}
    if missing := [name for name in named if name not in found]:
        headers = dict.fromkeys(header for part in old for header in (*part.unused, *part.frame.columns))
        offer = did_you_mean(missing[0], headers)
        raise SettingError(f"{FILE_NAME} names the column {missing[0]!r}, which no existing table has. {offer}")


def _check_complete(old: Sequence[Part], new: Sequence[Part], settings: Settings, notes: list[str]) -> None:
    """A table may lack a column, but not silently."""
    supplied = set[str]().union(*settings.processes.values())
    available = {part: _available(part, settings, supplied) for part in old}
    for part in new:
        available[part] = _available(part, settings, {*supplied, *settings.configuration})
        _check_new(part, settings, available[part], results=True)
    for name in (*settings.inputs, *settings.outputs, *settings.configuration):
        if parts := [part for part, has in available.items() if name not in has]:
            places = listed(part.place for part in parts)
            notes.append(f"There is no column {name!r} in {places}.{_hint(name, parts[0])}")


def _check_new(part: Part, settings: Settings, has: set[str], *, results: bool) -> None:
    """New runs need each setting. With no output, a column that is not understood may be the results."""
    needed = [name for name, given in settings.inputs.items() if given.settable and name not in has]
    if results and part.unused and not has & set(settings.outputs):
        needed += settings.outputs
    if needed:
        raise DataError(f"{part.place} has no column {needed[0]!r}.{_hint(needed[0], part) or ' Add it.'}")


def _available(part: Part, settings: Settings, supplied: set[str]) -> set[str]:
    has = {*part.frame.columns, *supplied}
    has |= {name for name in settings.inputs if {f"{name}_achieved", f"{name}_commanded"} & has}
    for name, formula in settings.derived.items():
        has |= {name} if set(formula.names) <= has else set()
    return has


def _hint(name: str, part: Part) -> str:
    close = get_close_matches(name.casefold(), [header.casefold() for header in part.unused], n=1)
    return f" {did_you_mean(name, part.unused)} Then correct the header, or match it with `rename`." if close else ""


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
