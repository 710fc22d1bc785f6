"""A first study.toml: the user's choices, with guesses for the rest."""

import os
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from similitude.columns import labels
from similitude.errors import DataError, SettingError, did_you_mean
from similitude.study import roles
from similitude.study.parts import FILE_AND_SHEET, match_headers
from similitude.study.settings import FORMAT, WHOLE_TABLES
from similitude.study.vocabulary import as_numbers, levels
from similitude.tables import Sheet, name_key, read_sheets, split_header

_MARK = re.compile(r"[(,\[] ?(input|output)[)\]]$", re.IGNORECASE)  # as in "Thrust (lbf, output)"


@dataclass(frozen=True)
class Choices:
    """What the user settled. None leaves it to be guessed."""

    inputs: Sequence[str] | None = None
    outputs: Sequence[str] | None = None
    configuration: Sequence[str] | None = None  # a name, or name=value with the new process's value
    process: str | None = None  # a column, or "file", "sheet" or "zone"
    new: str | None = None
    learn_from: int | None = None
    runs: Sequence[Path] = ()
    method: str = "bayesian"
    tolerances: Sequence[str] = ()  # for all outputs, or name=tolerance
    units: Mapping[str, str] = field(default_factory=dict)
    reading: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Draft:
    document: dict[str, Any]  # as study.toml will read
    sheets: list[tuple[Path, Sheet]]
    unused: dict[str, str]  # the columns without a role, and why


def draft(paths: Sequence[Path], folder: Path, choices: Choices) -> Draft:
    paths = list({path.resolve(): path for path in paths}.values())
    sheets = [(path, sheet) for path in paths for sheet in read_sheets(path, **choices.reading)]
    table, part, names = _stacked([sheet for _, sheet in sheets])
    configured = dict(_assignment(item, table.columns) for item in _items(choices.configuration or (), table.columns))
    source = _process_source(table, part, choices, list(configured))
    process = labels(table[source]) if source in table.columns else part.map(_whole_tables(sheets, source))
    process = process.ffill()  # the study refuses a row without a name, and says which
    marks = {name: m[1].lower() for each in names for header, name in each.items() if (m := _MARK.search(header))}
    given = {
        "inputs": None if choices.inputs is None else _columns(choices.inputs, table.columns),
        "outputs": None if choices.outputs is None else _columns(choices.outputs, table.columns),
        "configuration": None if choices.configuration is None else list(configured),
    }
    run_sheets = {path: read_sheets(path, **choices.reading) for path in choices.runs}
    unused = _unrecorded(table, process, run_sheets) | roles.unused_columns(table)
    found, unused = _roles(table, process, source, given, marks, unused)
    named_by_column = source in table.columns and source not in found["configuration"]
    document: dict[str, Any] = {
        "format": FORMAT,
        "method": choices.method,
        "process": source if named_by_column else "process" if "process" not in table.columns else "(process)",
        **{role: {name: {} for name in columns} for role, columns in found.items()},
    }
    for name in found["inputs"]:
        if roles.is_text(table[name]):
            document["inputs"][name]["categories"] = levels(table[name])
    for item in sorted(choices.tolerances, key=lambda item: "=" in item):
        name, text = _assignment(item, found["outputs"]) if "=" in item else ("", item)
        for output in [name] if name else found["outputs"]:
            document["outputs"][output]["tolerance"] = text
    units = {_column(name, table.columns): unit for name, unit in choices.units.items()}
    used = [name for columns in found.values() for name in columns]
    document["files"] = []
    for path in paths:
        mine = [(sheet, each) for (origin, sheet), each in zip(sheets, names, strict=True) if origin == path]
        entry = {"path": _path_from(folder, path), **choices.reading, **_spelling(mine, used, units)}
        kind = "" if named_by_column else _kind([sheet for sheet, _ in mine], source)
        if kind == "file" and (name := _name_among(path, paths)) != path.stem:
            entry["constants"] = {document["process"]: name}
        elif kind:
            entry["process_from"] = kind
        document["files"].append(entry)
    runs = []
    for path, own in run_sheets.items():
        mine = [(sheet, _named(sheet, used, path)) for sheet in own]
        runs.append({"path": _path_from(folder, path), **choices.reading, **_spelling(mine, used, units)})
    if choices.process in ("sheet", "zone"):
        tabs = Counter(sheet.name for k, (_, sheet) in enumerate(sheets) if sheet.name and (part == k).any())
        document["processes"] = [name for name, count in tabs.items() if count > 1]
    document["new"] = {
        "name": choices.new or "new",
        "configuration": {name: _number_or_text(value) for name, value in configured.items() if value},
        "files": runs,
    } | ({} if choices.learn_from is None else {"learn_from": choices.learn_from})
    return Draft(document, sheets, unused)


def _stacked(sheets: Sequence[Sheet]) -> tuple[pd.DataFrame, "pd.Series[int]", list[dict[str, str]]]:
    """All the tables as one; the table of each row; and for each table, the name given to each of its headers."""
    known: dict[str, None] = {}
    names, frames = [], []
    for sheet in sheets:
        plain = {header: _plain(header, sheet.units.get(header, "")) for header in sheet.frame.columns}
        counts = Counter(plain.values())
        plain = {header: header if counts[name] > 1 else name for header, name in plain.items()}
        earlier = {mine: theirs for theirs, mine in match_headers(list(plain.values()), known, "the files").items()}
        names.append({header: earlier.get(name, name) for header, name in plain.items()})
        frames.append(sheet.frame.rename(columns=names[-1]))
        known |= dict.fromkeys(names[-1].values())
    # A workbook's sheet of notes shares no column of numbers with its largest sheet.
    numeric = [{name for name in frame.columns if _is_numeric(frame[name])} for frame in frames]
    main = numeric[int(np.argmax([len(frame) * len(each) for frame, each in zip(frames, numeric, strict=True)]))]
    if not (kept := {k: frame for k, frame in enumerate(frames) if len(frame) and numeric[k] & main}):
        raise DataError("The files hold no rows of numbers. Check them, or say how to read them with --read.")
    table = pd.concat(kept.values(), ignore_index=True)
    part = pd.Series(np.repeat(list(kept), [len(frame) for frame in kept.values()]))
    columns = {n: as_numbers(table[n]) if _is_numeric(table[n]) else table[n].astype(object) for n in table.columns}
    return pd.DataFrame(columns), part, names


def _is_numeric(cells: "pd.Series[Any]") -> bool:
    return cells.dtype.kind not in "bmM" and bool(2 * np.isfinite(as_numbers(cells)).sum() >= max(cells.count(), 1))


def _plain(header: str, stated: str | None = None) -> str:
    """Without its unit. Only the table, which `stated` it, can tell that "(in)" is one, or that "Temp C" is a probe."""
    name, unit = split_header(header)
    if unit and stated is not None and stated != unit:
        return header
    if stated and not unit:
        header = header.removesuffix(f"({stated})").strip() or header
    return name if unit else re.sub(r" ?\((?:input|output)\)$", "", header, flags=re.IGNORECASE) or header


def _process_source(table: pd.DataFrame, part: "pd.Series[int]", choices: Choices, configuration: list[str]) -> str:
    """A column's name, a kind of whole table, or "" for whichever of those tells each file's tables apart."""
    if choices.process is not None:
        whole = choices.process in (*WHOLE_TABLES, FILE_AND_SHEET)
        return choices.process if whole else _column(choices.process, table.columns)
    taken = _columns([*(choices.inputs or ()), *(choices.outputs or ())], table.columns)
    guess = roles.process_column(table.drop(columns=taken), part)
    return guess or (configuration[0] if len(configuration) == 1 and part.nunique() == 1 else "")


def _kind(sheets: Sequence[Sheet], source: str) -> str:
    return source or ("file" if len(sheets) == 1 else "zone" if sheets[0].kind == "zone" else "sheet")


def _name_among(path: Path, paths: Sequence[Path]) -> str:
    """The file's name, with the folders that tell it from its namesakes."""
    common = os.path.commonpath([other.absolute().parent for other in paths if other.stem == path.stem])
    return path.absolute().relative_to(common).with_suffix("").as_posix()


def _whole_tables(sheets: Sequence[tuple[Path, Sheet]], source: str) -> "pd.Series[str]":
    return pd.Series([str(path) if source == "file" else f"{path}[{sheet.name}]" for path, sheet in sheets])


def _unrecorded(table: pd.DataFrame, process: "pd.Series[str]", runs: Mapping[Path, Sequence[Sheet]]) -> dict[str, str]:
    """The columns of labels that vary within a process and that the new runs lack, which so cannot be inputs."""
    names = [name for name in table.columns if roles.is_text(table[name])]
    names = [name for name in names if table[name].groupby(process).nunique().max() > 1] if runs else []
    recorded = {name for path, own in runs.items() for sheet in own for name in _named(sheet, names, path).values()}
    return {name: "not in the new runs" for name in names if name not in recorded}


def _roles(
    table: pd.DataFrame,
    process: "pd.Series[str]",
    source: str,
    given: Mapping[str, list[str] | None],
    marks: Mapping[str, str],
    unlikely: Mapping[str, str],
) -> tuple[dict[str, list[str]], dict[str, str]]:
    """The columns of each role, and why the others have none."""
    stated = [name for names in given.values() for name in names or ()]
    unused = {name: why for name, why in unlikely.items() if name not in stated}
    free = [name for name in table.columns if name not in unused and name != source]
    fixed = [name for name in roles.configuration_columns(table[free], process) if name not in stated]
    texts = {name for name in free if roles.is_text(table[name])}
    unused |= {n: "names the process" for n in fixed if n in texts and table[n].nunique() == process.nunique()}
    configuration = given["configuration"]
    if configuration is None:
        configuration = [name for name in fixed if name not in unused]
    varying = [name for name in free if name not in fixed and name not in configuration]
    varying = [name for name in varying if name in stated or name not in texts or _is_setting(table[name], process)]
    inputs, outputs = given["inputs"], given["outputs"]
    if inputs is None:
        marked = [name for name in varying if marks.get(name) == "input"]
        guessed = marked or roles.input_columns(table[varying], process)
        rest = [name for name in varying if name not in (outputs or ())]
        inputs = [name for name in guessed if name in rest] or (rest if outputs else [])
    if outputs is None:
        outputs = [name for name in varying if name not in inputs and name not in texts]
    if not inputs or not outputs:
        remedy = f"Name them with --inputs and --outputs. {did_you_mean('', table.columns)}"
        raise SettingError(f"Cannot tell which columns are the inputs and which the outputs. {remedy}")
    used = {source, *inputs, *outputs, *configuration}
    unused = {name: unused.get(name, "") for name in table.columns if name not in used}
    return {"configuration": configuration, "inputs": inputs, "outputs": outputs}, unused


def _is_setting(cells: "pd.Series[Any]", process: "pd.Series[str]") -> bool:
    """Whether a column of labels has one for each run, or for each sweep. Remarks are sparse, and seldom recur."""
    recur = cells.nunique() < cells.count()
    return bool(cells.notna().mean() > 0.9 or (recur and cells.groupby(process).agg(roles.heads_sweeps).all()))


def _named(sheet: Sheet, names: Sequence[str], path: Path) -> dict[str, str]:
    return {header: name for name, header in match_headers(list(sheet.frame.columns), names, str(path)).items()}


def _spelling(
    sheets: Sequence[tuple[Sheet, dict[str, str]]], used: Sequence[str], units: Mapping[str, str]
) -> dict[str, Any]:
    """The `rename` and `units` of one file. A unit that the user gave is for the tables that state none."""
    columns = [(sheet, header, name) for sheet, names in sheets for header, name in names.items() if name in used]
    rename = {h: name for _, h, name in columns if name_key(name) not in (name_key(h), name_key(split_header(h)[0]))}
    labelled = {name for sheet, header, name in columns if sheet.units.get(header)}
    missing = {name: units[name] for _, _, name in columns if name in units and name not in labelled}
    return {key: value for key, value in (("rename", rename), ("units", missing)) if value}


def _path_from(folder: Path, path: Path) -> str:
    """Relative if the file is likely to move with the study: if it is in the study, or both are in this folder."""
    folder, path = folder.resolve(), path.parent.resolve() / path.name
    together = path.is_relative_to(folder) or (folder.is_relative_to(Path.cwd()) and path.is_relative_to(Path.cwd()))
    return (Path(os.path.relpath(path, folder)) if together else path).as_posix()


def _items(given: Sequence[str], known: Collection[str]) -> list[str]:
    """Commas part names, except within a header. `alpha,deg` is a header, unless there is a column `deg` too."""
    whole = {name_key(name) for name in known}

    def is_header(item: str) -> bool:
        last = item.rpartition(",")[2]
        return name_key(item) in whole or (name_key(_plain(item)) in whole and name_key(_plain(last)) not in whole)

    pieces = ([item] if is_header(item) else item.split(",") for item in given)
    return [piece.strip() for each in pieces for piece in each if piece.strip()]


def _columns(given: Sequence[str], known: Collection[str]) -> list[str]:
    return [_column(item, known) for item in _items(given, known)]


def _column(name: str, known: Collection[str]) -> str:
    for spelling in (name, _plain(name)):
        if found := match_headers(list(known), [spelling], "the files"):
            return found[spelling]
    raise SettingError(f"There is no column {name!r}. {did_you_mean(name, known)}")


def _assignment(item: str, known: Collection[str]) -> tuple[str, str]:
    name, _, value = (item, "", "") if item in known or "=" not in item else item.rpartition("=")
    return _column(name.strip(), known), value.strip()


def _number_or_text(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text
