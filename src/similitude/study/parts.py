"""Find a study's files, and match the headers of each table in them with the study's names."""

import glob
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Any

import pandas as pd

from similitude.errors import DataError, SettingError, did_you_mean, listed
from similitude.study.settings import FILE_NAME, WHOLE_TABLES, FileSettings, Settings, refuse_unknown
from similitude.tables import ReadOptions, Sheet, name_key, quantity_key, read_sheets, split_header
from similitude.tables.spellings import UNSAVED
from similitude.units import FRACTION, STANDARD_ATMOSPHERE, same_unit

MOST_FILES = 10_000
FILE_AND_SHEET = "file/sheet"  # a `process_from` that tells apart the namesakes among several files' sheets or zones


@dataclass(frozen=True, eq=False)
class Part:
    """One table of one file, with the columns that the study uses, under the study's names and in the file's units."""

    path: str  # as study.toml has it
    place: str  # the path, with the sheet or zone if the file has several
    frame: pd.DataFrame  # indexed by "place:line"
    units: dict[str, str]
    headers: dict[str, str] = field(default_factory=dict)  # by name
    unused: tuple[str, ...] = ()  # the other headers
    atmosphere: float = STANDARD_ATMOSPHERE
    confirmed: frozenset[str] = frozenset()  # the names whose unit study.toml gives for this file


def paths_of(folder: Path, pattern: str) -> list[str]:
    """A file's own name comes before its meaning as a pattern. Excel's lock files are passed over."""
    if (folder / pattern).is_file():
        return [PurePosixPath(pattern).as_posix()]
    if (folder / pattern).is_dir():
        raise SettingError(f"{FILE_NAME} names the folder {pattern!r}. Name its tables, as in '{pattern}/*.csv'.")
    matches = map(Path, glob.iglob(pattern, root_dir=folder, recursive=True))  # noqa: PTH207 (it may be absolute)
    paths = sorted(path.as_posix() for path in matches if (folder / path).is_file() and not path.name.startswith("~$"))
    if not paths:
        beside = [PurePosixPath(pattern).with_name(path.name) for path in (folder / pattern).parent.glob("[!.]*")]
        raise SettingError(
            f"{FILE_NAME} names {pattern!r}, and there is no such file. Paths start from {folder.resolve()}. "
            + (did_you_mean(pattern, beside) if beside else "")
        )
    if len(paths) > MOST_FILES:
        raise SettingError(f"{pattern!r} matches {len(paths):,} files, and the limit is {MOST_FILES:,}. Narrow it.")
    return paths


def read_parts(
    folder: Path, entry: FileSettings, names: Collection[str], settings: Settings, notes: list[str]
) -> list[Part]:
    """The tables of one entry under [[files]]."""
    parts: list[Part] = []
    headers: dict[str, None] = {}
    process = settings.process
    # Labels are kept as they are written: builds 1.1 and 1.10 are two processes, and a trip of "none" is no gap.
    texts = [process, *(name for name, given in settings.inputs.items() if given.categories)]
    texts += [header for header, name in entry.rename.items() if name in texts]
    options = ReadOptions.of(entry.reading)
    filled = [*options.fill_down, *(header for header, name in entry.rename.items() if name in options.fill_down)]
    texts += [*options.text, *({entry.process_from} - {*names, *entry.rename, *WHOLE_TABLES})]
    for path in paths_of(folder, entry.path):
        sheets = read_sheets(folder / path, **entry.reading | {"text": texts, "fill_down": filled})
        constants = _from_name(path, entry.from_name) | entry.constants
        refuse_unknown(f"the values for {entry.path}", constants, names, "a column that the study reads")
        before = len(parts)
        for sheet in sheets:
            headers |= dict.fromkeys(sheet.frame.columns)
            within = [sheet.name] if len(sheets) > 1 or "sheet" in entry.reading else []
            within += [entry.reading["columns"]] if "columns" in entry.reading else []
            place = f"{path}[{' '.join(within)}]" if within else path
            for text in sheet.warnings:
                origin = path if text.startswith(f"Left out {sheet.kind}") else place
                notes.append(text if Path(path).name in text else f"{origin}: {text}")
            part = part_of(sheet, path, place, entry, names, notes)
            if len(part.frame.columns):
                named = {process: _process_of(sheet, path, entry.process_from)} if entry.process_from else {}
                parts.append(_with_constants(part, constants, named) if constants or named else part)
            elif len(sheets) > 1:
                notes.append(f"{place} has none of the study's columns, and is not used.")
        if len(parts) == before:
            raise DataError(
                f"{path} has none of the study's columns, only {listed(map(repr, sheets[0].frame.columns))}. "
                f"Match them with `rename` in {FILE_NAME}, or take the file out of the study."
            )
    for key, given, known in (("rename", entry.rename, [*headers]), ("units", entry.units, [*headers, *names])):
        if unknown := [name for name in given if not _alike(name, known)]:
            raise SettingError(
                f"{FILE_NAME} has {unknown[0]!r} in `{key}` for {entry.path}, which has no such column. "
                + did_you_mean(unknown[0], known)
            )
    return parts


def part_of(sheet: Sheet, path: str, place: str, entry: FileSettings, names: Collection[str], notes: list[str]) -> Part:
    headers = list(sheet.frame.columns)
    renamed = {header: entry.rename[old] for old, header in match_headers(headers, entry.rename, place).items()}
    found = {name: header for header, name in renamed.items() if name in names}
    found |= match_headers([h for h in headers if h not in renamed], [n for n in names if n not in found], place)
    for header in (header for header in found.values() if header in sheet.faults):
        # Words among numbers are judged row by row later on, for their rows may be excluded.
        if sheet.frame[header].dtype != object or (sheet.frame[header] == UNSAVED).any():
            raise DataError(sheet.faults[header])
    units = {name: sheet.units[header] for name, header in found.items() if sheet.units.get(header)}
    owners = {name: name for name in names} | {header: name for name, header in found.items()}
    confirmed = set[str]()
    for key, unit in entry.units.items():
        if (alike := _alike(key, owners)) and not (units.get(owners[alike[0]]) == FRACTION and same_unit(unit, "%")):
            name = owners[alike[0]]
            if not same_unit(units.get(name, unit), unit):
                notes.append(f"{place} gives {name!r} in {units[name]}, but it is read in {unit}, as {FILE_NAME} says.")
            units[name] = unit
            confirmed.add(name)
    frame = sheet.frame[list(found.values())].set_axis(list(found), axis=1)
    frame.index = pd.Index([f"{place}:{line}" for line in sheet.lines.tolist()], dtype=object)
    unused = tuple(header for header in headers if header not in found.values())
    return Part(path, place, frame, units, found, unused, entry.atmosphere, frozenset(confirmed))


def match_headers(headers: Collection[str], names: Collection[str], place: str) -> dict[str, str]:
    """By name, its header: the same text, or else the one that differs only in case, spacing or unit."""
    found = {name: name for name in names if name in headers}
    for key in (_bare, name_key, quantity_key):
        taken, spare = set(found.values()), dict[str, list[str]]()
        if len(found) == len(names) or len(taken) == len(headers):
            break
        for header in (header for header in headers if header not in taken):
            spare.setdefault(key(header), []).append(header)
        for name in [name for name in names if name not in found and key(name) in spare]:
            header, *rivals = alike = spare[key(name)]
            if rivals or header in taken:
                raise DataError(
                    f"In {place}, it is not clear whether {name!r} is the column {' or '.join(map(repr, alike))}. "
                    f"Spell the header exactly, or settle it with `rename` in {FILE_NAME}."
                )
            found[name] = header
            taken.add(header)
    return found


def _bare(header: str) -> str:
    return split_header(header)[0]


def _alike(name: str, known: Collection[str]) -> list[str]:
    return [name] if name in known else [other for other in known if quantity_key(other) == quantity_key(name)]


def _process_of(sheet: Sheet, path: str, source: str) -> Any:
    if source == FILE_AND_SHEET:
        return f"{Path(path).stem}/{sheet.name}".removesuffix("/")
    if source in WHOLE_TABLES:
        return Path(path).stem if source == "file" else sheet.name or Path(path).stem
    if not (found := match_headers(list(sheet.frame.columns), [source], path)):
        known = [*WHOLE_TABLES, FILE_AND_SHEET, *sheet.frame.columns]
        raise SettingError(f"{FILE_NAME} has `process_from = {source!r}` for {path}. {did_you_mean(source, known)}")
    if found[source] in sheet.faults and sheet.frame[found[source]].dtype != object:
        raise DataError(sheet.faults[found[source]])
    return sheet.frame[found[source]].to_numpy()


def _with_constants(part: Part, constants: Mapping[str, float | str], process: Mapping[str, Any]) -> Part:
    if twice := [name for name in constants if name in part.frame.columns]:
        raise SettingError(f"{part.place} has a column {twice[0]!r}, and {FILE_NAME} gives it a value too. Keep one.")
    given = pd.DataFrame({**process, **constants}, index=part.frame.index)
    return replace(part, frame=pd.concat([part.frame.drop(columns=list(process), errors="ignore"), given], axis=1))


def _from_name(path: str, pattern: str) -> dict[str, float | str]:
    """The fields of "{process}_{}_{rpm}" in a file's name, taken from the right, so that the first has what is left."""
    if not pattern:
        return {}
    first, *pieces = re.split(r"\{([^{}]*)\}", pattern)
    fields, marks = pieces[::2], [first, *pieces[1::2]]
    stem = Path(path).name if pattern.endswith(Path(path).suffix) else Path(path).stem
    fits = bool(fields) and stem.startswith(first) and stem.endswith(marks[-1]) and all(marks[1:-1])
    rest, values = stem.removeprefix(first).removesuffix(marks[-1]), []
    for mark in reversed(marks[1:-1] if fits else []):
        rest, _, value = rest.rpartition(mark)
        values.append(value)
    if not fits or not all([rest, *values]):
        raise SettingError(f"The name of {path} does not fit `from_name = {pattern!r}` in {FILE_NAME}. Correct either.")
    return {name: value for name, value in zip(fields, [rest, *reversed(values)], strict=True) if name}
