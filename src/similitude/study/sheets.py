"""Run sheets: their columns, their numbering, and the results and releases that stand beside them.

runs/003.csv               written once, and from then on the user's
runs/003.results/2.json    the result of its row of rank 2, where a program and not the user supplies it
runs/003.released          its verification runs may now be learned from
"""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import pandas as pd

from similitude.atomic import write_text
from similitude.errors import DataError, SettingError
from similitude.model import Model
from similitude.study.parts import Part
from similitude.study.settings import FILE_NAME, Settings
from similitude.study.vocabulary import Column, Vocabulary
from similitude.tables import SUFFIXES, write_table

FOLDER = "runs"
PREDICTIONS = {"_predicted": "", "_lower": "_lower", "_upper": "_upper"}  # a sheet's endings, and the model's
HASH_MARK = "sha:"  # keeps a spreadsheet from taking a hash such as 1234e56 for a number
_OWN = {
    "rank": Column(),
    "status": Column(text=True),
    "note": Column(text=True),
    "purpose": Column(text=True),
    "run_cost": Column(),
    "model_hash": Column(text=True),
}


def sheet_columns(settings: Settings, taken: Vocabulary) -> dict[str, Column]:
    """The columns that sheets have beside the study's own."""
    columns = dict(_OWN)
    columns |= {name + end: Column(like=name) for name in settings.inputs for end in ("_achieved", "_commanded")}
    columns |= {f"{name}_expected": Column(like=name) for name, given in settings.inputs.items() if not given.settable}
    columns |= {name + end: Column(like=name) for name in settings.outputs for end in PREDICTIONS}
    roles = [settings.process, *settings.inputs, *settings.outputs, *settings.configuration]
    if clash := [name for name in roles if name in columns or name == "reason"]:
        raise SettingError(
            f"Run sheets have a column {clash[0]!r} of their own. Change yours with `rename` in {FILE_NAME}."
        )
    return {name: column for name, column in columns.items() if name not in taken}


def sources_of(name: str, settings: Settings) -> list[str]:
    """What has to be measured for a derived column."""
    needed = {name: None}
    for derived in reversed(settings.derived):
        needed |= dict.fromkeys(settings.derived[derived].names if derived in needed else ())
    known = {*settings.derived, *settings.inputs, *settings.configuration, settings.process, name}
    return [source for source in needed if source not in known]


def lay_out(plan: pd.DataFrame, settings: Settings, model: Model | None, purpose: str) -> pd.DataFrame:
    """A sheet's cells. What `plan` has of the sheet's columns is kept, and the rest is left to fill in."""
    if missing := [name for name, given in settings.inputs.items() if given.settable and name not in plan.columns]:
        raise DataError(f"The planned runs have no column {missing[0]!r}. Give every input that can be set.")
    plan = plan.reset_index(drop=True)
    expected = {name: plan.get(name, given.expected) for name, given in settings.inputs.items() if not given.settable}
    predicted = model.predict(plan.assign(**expected)) if model else None
    cells: dict[str, Any] = {"rank": plan.get("rank", plan.index + 1)}
    for name, given in settings.inputs.items():
        if given.settable:
            cells[name] = _rounded(plan[name], 12)
            if not given.categories:
                cells[f"{name}_achieved"] = plan.get(f"{name}_achieved")
        else:
            cells |= {f"{name}_expected": expected[name], name: plan.get(f"{name}_achieved")}
    for name, output in settings.outputs.items():
        uncertainty = [output.uncertainty] if isinstance(output.uncertainty, str) else []
        cells |= {key: plan.get(key) for key in (*sources_of(name, settings), name, *uncertainty)}
        if predicted is not None and name in predicted.columns:
            cells |= {name + end: _rounded(predicted[name + theirs], 7) for end, theirs in PREDICTIONS.items()}
    cells |= {"status": plan.get("status"), "note": plan.get("note"), "purpose": plan.get("purpose", purpose)}
    cells |= {"run_cost": _rounded(plan["run_cost"], 7)} if "run_cost" in plan.columns else {}
    cells |= {"model_hash": HASH_MARK + model.hash[:12]} if model else {}
    return pd.DataFrame(cells, index=plan.index)


def write_next(folder: Path, sheet: pd.DataFrame, units: Mapping[str, str], suffix: str) -> Path:
    if suffix not in (".csv", ".xlsx"):
        raise SettingError(f"A run sheet cannot be written as {suffix!r}. Choose '.csv' or '.xlsx'.")
    with _next_number(folder / FOLDER) as stem:
        path = folder / FOLDER / (stem + suffix)
        write_table(sheet, path, units={name: units[name] for name in sheet.columns if name in units})
    return path


def sheet_paths(folder: Path, notes: list[str]) -> list[str]:
    """The tables under runs/, in the order of their numbers."""
    paths = []
    for path in sorted((folder / FOLDER).glob("[!.~]*"), key=lambda path: (number_of(path.name), path.name)):
        if path.is_file() and path.suffix.lower() in SUFFIXES:
            paths.append(f"{FOLDER}/{path.name}")
        elif path.suffix not in (".results", ".released", ".md"):
            notes.append(f"{FOLDER}/{path.name} is not read. If it holds results, save it there as CSV or xlsx.")
    return paths


def number_of(name: str) -> int:
    """The number in "003.csv", "003 filled.xlsx" or "Copy of 003.csv", but not a date's. Otherwise 0."""
    return int(match[0]) if (match := re.search(r"^[0-9]{3}(?![0-9])|^[0-9]{4,5}(?=\.)|(?<= )0[0-9]{2}\b", name)) else 0


def path_in(row: str) -> str:
    """The file of a row's label."""
    place = row.rpartition(":")[0]
    return place.rpartition("[")[0] if place.endswith("]") else place


def write_result(folder: Path, sheet: str, rank: int, values: Mapping[str, Any], units: Mapping[str, str]) -> None:
    cells = {name: v if isinstance(v, str) else float(v) for name, v in values.items() if not pd.isna(v)}
    cells = {name: v for name, v in cells.items() if isinstance(v, str) or np.isfinite(v)}
    document = {"values": cells, "units": {name: units[name] for name in cells if name in units}}
    write_text(folder / f"{origin_of(sheet)}.results" / f"{rank}.json", json.dumps(document, indent=1) + "\n")


def read_results(folder: Path, names: Vocabulary) -> list[Part]:
    """The recorded results, as one table for each set of units."""
    tables: dict[tuple[tuple[str, str], ...], dict[str, dict[str, Any]]] = {}
    for path in result_paths(folder):
        try:
            document = json.loads((folder / path).read_bytes())
            values = {name: value for name, value in document["values"].items() if name in names}
            if not all(isinstance(value, str | int | float) for value in values.values()):
                raise TypeError
            units = tuple((name, str(unit)) for name, unit in document["units"].items())
            tables.setdefault(units, {})[f"{path}:1"] = values | {"rank": int(Path(path).stem)}
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            raise DataError(f"{path} is damaged. Restore it, or delete it to make its run pending again.") from None
    parts = []
    for units, rows in tables.items():
        first = path_in(next(iter(rows)))
        parts.append(Part(first, first, pd.DataFrame(list(rows.values()), index=list(rows)), dict(units)))
    return parts


def result_paths(folder: Path) -> list[str]:
    return sorted(path.relative_to(folder).as_posix() for path in (folder / FOLDER).glob("*.results/[!.]*.json"))


def origin_of(path: str) -> str:
    """What a sheet, its copies in other formats and its results share: runs/003 for runs/003 filled.xlsx."""
    parts = PurePosixPath(path).parts
    if len(parts) < 2 or parts[0] != FOLDER:
        return path
    return f"{FOLDER}/{number:03d}" if (number := number_of(parts[1])) else f"{FOLDER}/{PurePosixPath(parts[1]).stem}"


def write_release(folder: Path, sheet: str) -> None:
    write_text(folder / f"{origin_of(sheet)}.released", f"Fits learn from the verification runs of {sheet}.\n")


def release_paths(folder: Path) -> list[str]:
    return sorted(f"{FOLDER}/{path.name}" for path in (folder / FOLDER).glob("*.released"))


def is_released(folder: Path, sheet: str) -> bool:
    return sheet.startswith(f"{FOLDER}/") and (folder / f"{origin_of(sheet)}.released").is_file()


@contextmanager
def _next_number(runs: Path) -> Iterator[str]:
    """Hold a number by creating a file, which only one of two commands can do, until its sheet is there."""
    runs.mkdir(exist_ok=True)
    for number in count(max((number_of(path.name) for path in runs.iterdir()), default=0) + 1):
        claim = runs / f".{number:03d}.claim"
        try:
            claim.touch(exist_ok=False)
        except FileExistsError:
            continue
        try:
            if not any(runs.glob(f"{number:03d}.*")):
                yield f"{number:03d}"
                return
        finally:
            claim.unlink()


def _rounded(cells: "pd.Series[Any]", digits: int) -> "pd.Series[Any]":
    return cells.map(lambda value: float(f"{value:.{digits}g}")) if cells.dtype.kind == "f" else cells
