"""The points to predict at, from a file or from text such as "phi=0.2:0.8:7"."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from similitude.errors import DataError, SettingError, did_you_mean
from similitude.model import Model
from similitude.study import rows, sheets
from similitude.study.folder import Study
from similitude.study.parts import Part, match_headers, part_of, paths_of
from similitude.study.settings import FileSettings
from similitude.study.vocabulary import Column, Vocabulary, translate
from similitude.tables import read_sheets

MOST_POINTS = 5_000_000  # on a grid
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_VALUES = re.compile(rf"(?:({_NUMBER}):({_NUMBER}):(\d{{1,12}})|({_NUMBER}(?:, ?{_NUMBER})*)) ?([^\d,:.].*)?", re.ASCII)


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
        names = [name for _, part in pieces for name in part.frame.columns]
        if twice := [name for name in names if names.count(name) > 1]:
            raise SettingError(f"{twice[0]!r} is given twice. Give it once; --at takes a list, as in x=1,2,3.")
        sizes = [len(given) for given, _ in pieces]
        if at and math.prod(sizes) > MOST_POINTS:
            raise SettingError(f"That makes {math.prod(sizes):,} points, and the limit is {MOST_POINTS:,}. Use fewer.")
        picks = np.indices(sizes).reshape(len(sizes), -1)
        given = _crossed([given for given, _ in pieces], picks)
        table = _crossed([_checked(part, columns, model) for _, part in pieces], picks)
        units = {h: u for frame, _ in pieces for h, u in frame.attrs["units"].items()}
        units = {name: columns[name].unit for name in given.columns if name in names and columns[name].unit} | units
        table = _completed(table, model, study, columns, notes)
        if missing := [name for name in model.inputs if name not in table.columns]:
            others = [header for _, part in pieces for header in part.unused]
            raise DataError(
                f"{path or '--at'} gives no {missing[0]!r}. {did_you_mean(missing[0], others) if others else ''} "
                f"Add the column, or give --at {missing[0]}=VALUE.".replace("  ", " ")
            )
        table.index = pieces[0][1].frame.index[picks[0]]
        return cls(given, units, table[model.inputs], tuple(notes))

    def beside(self, predicted: pd.DataFrame, model: Model) -> tuple[pd.DataFrame, dict[str, str]]:
        """The points as they were given, then the predictions; and the units. A given `y` becomes `y_given`."""
        headers = [header for header in self.given.columns if header not in model.inputs]
        renamed = {
            h: f"{name}_given" for name, h in match_headers(headers, list(predicted.columns), "the points").items()
        }
        units = {renamed.get(header, header): unit for header, unit in self.units.items()}
        units |= {o.name + end: o.unit for o in model.schema.outputs for end in ("", "_lower", "_upper") if o.unit}
        return pd.concat([self.given.rename(columns=renamed), predicted.reset_index(drop=True)], axis=1), units


def _columns(model: Model, study: Study | None) -> dict[str, Column]:
    columns = {v.name: Column(v.unit, bool(v.levels), v.levels) for v in model.schema.inputs}
    if study:
        for source in (source for name in model.inputs for source in sheets.sources_of(name, study.settings)):
            columns.setdefault(source, Column(study.units.get(source, ""), study.existing[source].dtype == object))
    return columns


def _from_file(
    path: Path, columns: Vocabulary, study: Study | None, reading: Mapping[str, Any], notes: list[str]
) -> tuple[pd.DataFrame, Part]:
    """One of the study's own files is read as study.toml says."""
    entry = FileSettings(path=str(path))
    for known in [*study.settings.files, *study.settings.new.files] if study else ():
        if study and any(path.resolve() == (study.folder / p).resolve() for p in paths_of(study.folder, known.path)):
            entry = known
    sheet, *others = read_sheets(path, **(entry.reading | dict(reading)))
    if others:
        raise DataError(f"{path} holds {len(others) + 1} tables. Choose one, as with --read sheet={sheet.name}.")
    if not len(sheet.frame):
        raise DataError(f"{path} has no rows. Give a point in each row, under the inputs' names.")
    notes += sheet.warnings
    part = part_of(sheet, str(path), str(path), entry, columns, notes)
    used = [header for header in sheet.frame.columns if header not in part.unused]
    names = match_headers(used, list(part.frame.columns), str(path))
    given = sheet.frame.rename(columns={header: name for name, header in names.items()})
    given.attrs["units"] = {
        header: unit for header, unit in sheet.units.items() if header in given.columns
    } | part.units
    return given, part


def _from_text(text: str, columns: Vocabulary) -> tuple[pd.DataFrame, Part]:
    key, _, written = (piece.strip() for piece in text.rpartition("="))
    if not key:
        raise SettingError(f"Cannot read --at {text!r}. Write it like x=0.5, x=1,2,3, x=0:1:11 or 'x=300 K'.")
    if not (found := match_headers(list(columns), [key], "the model")):
        raise SettingError(f"The model has no input {key!r}. {did_you_mean(key, columns)}")
    name, unit = found[key], ""
    if columns[name].text:
        values: Any = [written] if written in columns[name].spellings else written.split(",")
    elif not (match := _VALUES.fullmatch(written)) or (match[3] and not 0 < int(match[3]) <= MOST_POINTS):
        raise SettingError(f"Cannot read --at {text!r}. Write it like x=0.5, x=1,2,3, x=0:1:11 or 'x=300 K'.")
    else:
        values = (
            np.array(match[4].split(","), float)
            if match[4]
            else np.linspace(float(match[1]), float(match[2]), int(match[3]))
        )
        if (unit := match[5] or "") and not columns[name].unit:
            raise SettingError(
                f"{name!r} has no unit in this model, so {unit!r} cannot be converted. Give a plain number."
            )
    frame = pd.DataFrame({name: values})
    frame.attrs["units"] = {name: unit} if unit else {}
    indexed = frame.set_axis(pd.Index([f"--at:{k + 1}" for k in range(len(frame))], dtype=object))
    return frame, Part("--at", "--at", indexed, frame.attrs["units"])


def _checked(part: Part, columns: Vocabulary, model: Model) -> pd.DataFrame:
    table = translate(part, columns)
    rows.refuse_faults(table, "Correct the cell.")
    rows.refuse_empty(table, [name for name in model.inputs if name in table.columns], "Fill it in, or delete the row.")
    return table[list(part.frame.columns)]


def _crossed(frames: Sequence[pd.DataFrame], picks: Any) -> pd.DataFrame:
    taken = (
        frame.reset_index(drop=True).take(rows).reset_index(drop=True)
        for frame, rows in zip(frames, picks, strict=True)
    )
    return pd.concat(taken, axis=1)


def _completed(
    table: pd.DataFrame, model: Model, study: Study | None, columns: Vocabulary, notes: list[str]
) -> pd.DataFrame:
    if study is None:
        return table
    for name, given in study.settings.inputs.items():
        if name in model.inputs and name not in table.columns and not given.settable:
            notes.append(f"{name!r} is not given, so its expected value stands in.")
    units = {**study.units, **{name: column.unit for name, column in columns.items() if column.unit}}
    return replace(study, units=units).complete(table)
