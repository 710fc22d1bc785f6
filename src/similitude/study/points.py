"""The points to predict at, from a file or from text such as "phi=0.2:0.8:7"."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from similitude.arrays import Array
from similitude.errors import DataError, SettingError, did_you_mean
from similitude.model import Model
from similitude.study import rows, sheets
from similitude.study.folder import Study
from similitude.study.parts import Part, match_headers, part_of
from similitude.study.settings import FileSettings
from similitude.study.vocabulary import Column, Vocabulary, translate, units_of
from similitude.tables import read_sheets, split_header
from similitude.units import same_unit

MOST_POINTS = 5_000_000  # on a grid
_NUMBER = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d{1,2})?"
_VALUES = re.compile(
    rf"(?:(?P<low>{_NUMBER}):(?P<high>{_NUMBER}):(?P<count>[1-9]\d{{0,11}})|(?P<list>{_NUMBER}(?:, ?{_NUMBER})*))"
    r" ?(?P<unit>[^\d,:.].*)?",
    re.ASCII,
)
_FORMS = "Write it like x=0.5, x=1,2,3, x=0:1:11 or 'x=300 K'."


@dataclass(frozen=True, eq=False)
class _Piece:
    """A file, or the values of one input."""

    given: pd.DataFrame
    units: dict[str, str]  # of `given`
    part: Part


@dataclass(frozen=True, eq=False)
class Points:
    given: pd.DataFrame  # as the user wrote them
    units: dict[str, str]  # of `given`
    inputs: pd.DataFrame  # in the model's terms
    notes: tuple[str, ...]

    @classmethod
    def gather(
        cls, model: Model, study: Study | None, path: Path | None, at: Sequence[str], reading: Mapping[str, Any]
    ) -> "Points":
        """Each row of the file, at every combination of the values in `at`."""
        columns, notes = _columns(model, study), list[str]()
        pieces = [_from_file(path, columns, study, reading, notes)] if path else []
        pieces += [_from_text(text, columns) for text in at]
        names = [name for piece in pieces for name in piece.part.frame.columns]
        if twice := [name for name in names if names.count(name) > 1]:
            raise SettingError(f"{twice[0]!r} is given twice. Give it once; --at takes a list, as in x=1,2,3.")
        sizes = [len(piece.given) for piece in pieces]
        _check_size(math.prod(sizes) if at else 0)
        picks = np.indices(sizes).reshape(len(sizes), -1)
        table = _crossed([_checked(piece.part, columns, model, notes) for piece in pieces], picks)
        table = _completed(table, model, study, columns, notes) if study else table
        if missing := [name for name in model.inputs if name not in table.columns]:
            others = pieces[0].part.unused
            offer = f" {did_you_mean(missing[0], others)}" if others else ""
            raise DataError(f"{path or '--at'} gives no {missing[0]!r}.{offer} Give it as a column, or with --at.")
        units = units_of({name: columns[name] for name in names})
        units |= {name: unit for piece in pieces for name, unit in piece.units.items()}
        inputs = table[model.inputs].set_axis(pieces[0].part.frame.index[picks[0]])
        return cls(_crossed([piece.given for piece in pieces], picks), units, inputs, tuple(notes))

    def beside(self, predicted: pd.DataFrame, model: Model) -> tuple[pd.DataFrame, dict[str, str]]:
        """The points as they were given, then the predictions; and the units. A given `y` becomes `y_given`."""
        headers = [header for header in self.given.columns if header not in model.inputs]
        clashes = match_headers(headers, list(predicted.columns), "the points")
        renamed = {header: f"{name}_given" for name, header in clashes.items()}
        units = {renamed.get(header, header): unit for header, unit in self.units.items()}
        units |= {o.name + end: o.unit for o in model.schema.outputs for end in ("", "_lower", "_upper") if o.unit}
        return pd.concat([self.given.rename(columns=renamed), predicted.reset_index(drop=True)], axis=1), units


def _columns(model: Model, study: Study | None) -> dict[str, Column]:
    """The model's inputs, and what they can be derived from."""
    columns = {v.name: Column(v.unit, bool(v.levels), v.levels) for v in model.schema.inputs}
    if study is None:
        return columns
    sources = (source for name in model.inputs for source in sheets.sources_of(name, study.settings))
    return {name: study.columns[name] for name in sources} | columns


def _from_file(
    path: Path, columns: Vocabulary, study: Study | None, reading: Mapping[str, Any], notes: list[str]
) -> _Piece:
    entry = study.entry_for(path) if study else FileSettings(path=str(path))
    sheet, *others = read_sheets(path, **(entry.reading | dict(reading)))
    if others:
        raise DataError(f"{path} holds {len(others) + 1} tables. Choose one, as with --read sheet={sheet.name}.")
    if not len(sheet.frame):
        raise DataError(f"{path} has no rows. Give a point in each row, under the inputs' names.")
    notes += sheet.warnings
    part = part_of(sheet, str(path), str(path), entry, columns, notes)
    units = {header: unit for header, unit in sheet.units.items() if header in part.unused} | part.units
    return _Piece(sheet.frame.rename(columns={header: name for name, header in part.headers.items()}), units, part)


def _from_text(text: str, columns: Vocabulary) -> _Piece:
    key, _, written = (piece.strip() for piece in text.rpartition("="))
    if not key:
        raise SettingError(f"Cannot read --at {text!r}. {_FORMS}")
    if not (found := match_headers(list(columns), [key], "the model")):
        raise SettingError(f"The model has no input {key!r}. {did_you_mean(key, columns)}")
    name, units = found[key], {}
    if columns[name].text:
        frame = pd.DataFrame({name: [written] if written in columns[name].spellings else written.split(",")})
    elif match := _VALUES.fullmatch(written):
        frame = pd.DataFrame({name: _numbers_of(match)})
        units = {name: unit} if (unit := match["unit"] or split_header(key if key != name else "")[1]) else {}
    else:
        raise SettingError(f"Cannot read --at {text!r}. {_FORMS}")
    if units and not columns[name].unit:
        raise SettingError(f"{name!r} has no unit in this model, so {units[name]!r} cannot be converted. {_FORMS}")
    return _Piece(frame, units, Part("--at", "--at", frame.rename(index=lambda row: f"--at:{row + 1}"), units))


def _numbers_of(match: re.Match[str]) -> Array:
    if match["list"]:
        return np.array(match["list"].split(","), dtype=float)
    _check_size(int(match["count"]))
    return np.linspace(float(match["low"]), float(match["high"]), int(match["count"]))


def _check_size(count: int) -> None:
    if count > MOST_POINTS:
        raise SettingError(f"--at makes {count:,} points, and the limit is {MOST_POINTS:,}. Use fewer.")


def _checked(part: Part, columns: Vocabulary, model: Model, notes: list[str]) -> pd.DataFrame:
    for name, unit in part.units.items():
        if name in part.frame.columns and not columns[name].unit and not same_unit(unit, ""):
            notes.append(f"{name!r} has no unit in this model, so its values in {unit} are used as they are.")
    table = translate(part, columns)
    rows.refuse_faults(table, "Correct the cell.")
    rows.refuse_empty(table, [name for name in model.inputs if name in table.columns], "Fill it in, or delete the row.")
    return table[list(part.frame.columns)]


def _crossed(frames: Sequence[pd.DataFrame], picks: Any) -> pd.DataFrame:
    taken = (frame.take(rows).reset_index(drop=True) for frame, rows in zip(frames, picks, strict=True))
    return pd.concat(taken, axis=1)


def _completed(table: pd.DataFrame, model: Model, study: Study, columns: Vocabulary, notes: list[str]) -> pd.DataFrame:
    for name, given in study.settings.inputs.items():
        if name in model.inputs and name not in table.columns and not given.settable:
            notes.append(f"{name!r} is not given, so its expected value stands in.")
    return replace(study, units={**study.units, **units_of(columns)}).complete(table)
