"""The study's columns, each with one unit or one spelling of its labels, and tables brought into those terms."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from similitude.arrays import Array
from similitude.columns import label, labels
from similitude.errors import SettingError, UnitError
from similitude.study.parts import Part
from similitude.study.settings import FILE_NAME, Settings
from similitude.tables import name_key
from similitude.units import FRACTION, STANDARD_ATMOSPHERE, absolute_offset, convert, convert_difference, same_unit

FAULT = "(fault)"  # a column that says what is wrong with a row, which matters only if the row is used
_NO_READING = (-999, -999.9, -999.25, -9999, -9999.9, -99999, 9999, 99999, 9.9e37, 9.91e37, -9.9e37)  # from loggers


@dataclass(frozen=True)
class Column:
    unit: str = ""
    text: bool = False
    spellings: tuple[str, ...] = ()  # of its labels, which are matched whatever their case
    like: str = ""  # the column whose unit and labels it shares
    difference: bool = False  # an uncertainty of that column, so that the unit's zero does not matter


Vocabulary = Mapping[str, Column]


def declared(settings: Settings) -> dict[str, Column]:
    """The columns that study.toml mentions, as far as it describes them."""
    rules = [*settings.derived.values(), *(rule.where for rule in settings.exclude if rule.where)]
    texts = {settings.process}.union(*(rule.text_names for rule in rules))
    names = [settings.process, *settings.configuration, *settings.inputs, *settings.outputs, *settings.derived]
    names += [name for rule in rules for name in rule.names]
    units = settings.stated_units
    columns = {name: Column(units.get(name, ""), name in texts) for name in names}
    for name, given in settings.inputs.items():
        if given.categories:
            columns[name] = Column(text=True, spellings=tuple(given.categories))
    for name, output in settings.outputs.items():
        for source in (output.uncertainty, output.existing_uncertainty):
            if isinstance(source, str):
                columns.setdefault(source, Column(like=name, difference=True))
    return columns


def settle(columns: Vocabulary, settings: Settings, old: list[Part], new: list[Part]) -> dict[str, Column]:
    """Complete the columns from the tables. A unit that study.toml leaves open is the first that a file gives."""
    settled: dict[str, Column] = {}
    for name, column in columns.items():
        holders = [part for part in old + new if name in part.frame.columns]
        if column.text or (_may_be_text(name, settings) and _mostly_text(name, holders, settings)):
            settled[name] = replace(column, unit="", text=True, spellings=_spellings(name, column, old, settings))
            continue
        unit = column.unit or next((p.units[name] for p in holders if p.units.get(name, FRACTION) != FRACTION), "")
        settled[name] = replace(column, unit=unit)
    for name, formula in settings.derived.items():
        unit, difference = formula.unit({key: column.unit for key, column in settled.items()})
        if not settled[name].unit and not (difference and absolute_offset(unit)):
            settled[name] = replace(settled[name], unit=unit)
    return {
        name: replace(settled[column.like], like=column.like, difference=column.difference) if column.like else column
        for name, column in settled.items()
    }


def translate(part: Part, columns: Vocabulary) -> pd.DataFrame:
    """The part in the study's units and spellings. Text or a lone -999 where a number belongs is a `FAULT`."""
    values: dict[str, Any] = {}
    faults = np.full(len(part.frame), None)
    for name, cells in sorted(part.frame.items(), key=lambda item: columns[str(item[0])].difference):
        name, column = str(name), columns[str(name)]
        if column.text:
            values[name] = respell(cells, column.spellings).to_numpy(dtype=object)
            continue
        numbers = as_numbers(cells)
        for row in np.flatnonzero(np.isnan(numbers) & cells.notna().to_numpy()):
            faults[row] = faults[row] or f"column {name!r} holds {str(cells.iloc[row])!r}, which is not a number"
        for mark in _marks_for_no_reading(numbers):
            faults[numbers == mark] = f"column {name!r} holds {mark:g}, which loggers write for no reading"
        source = part.units.get(name) or part.units.get(column.like) or column.unit
        if column.difference and _is_share(part.units.get(name, ""), column.unit):
            values[name] = convert(numbers, source, FRACTION) * np.abs(values.get(column.like, np.nan))
        else:
            values[name] = _in_unit(numbers, source, column, f"{part.place}, column {name!r}", part.atmosphere)
    return pd.DataFrame(values | {FAULT: faults}, index=part.frame.index)


def _marks_for_no_reading(numbers: Array) -> list[float]:
    """Those that no reading comes within a tenth of. With no reading beside it, 9999 may well be one."""
    absent = np.isin(numbers, _NO_READING)
    rest = numbers[~absent & ~np.isnan(numbers)]
    return [m for m in np.unique(numbers[absent]) if (rest / m <= 0.1).all() and (len(rest) or not 0 < m < 1e6)]


def _is_share(unit: str, whole: str) -> bool:
    """Whether an uncertainty in this unit is a share of the reading."""
    return (unit == FRACTION or same_unit(unit, "%")) and not same_unit(whole, "%")


def _in_unit(values: Array, source: str, column: Column, place: str, atmosphere: float = STANDARD_ATMOSPHERE) -> Array:
    if not source or not column.unit:
        return values
    try:
        if column.difference:
            return convert_difference(values, source, column.unit)
        return convert(values, source, column.unit, atmosphere=atmosphere)
    except UnitError as error:
        raise UnitError(f"{place}: {error}") from None


def units_of(columns: Vocabulary) -> dict[str, str]:
    return {name: column.unit for name, column in columns.items() if column.unit}


def derive(table: pd.DataFrame, settings: Settings, units: Mapping[str, str]) -> pd.DataFrame:
    """Fill in each derived column whose sources the table has. A value that is already there stands."""
    for name, formula in settings.derived.items():
        if set(formula.names) <= set(table.columns):
            unit, difference = formula.unit(units)
            target = Column(units.get(name, ""), difference=difference)
            values = _in_unit(formula.evaluate(table, units), unit, target, f"{FILE_NAME}, derived.{name}")
            given = table[name] if name in table.columns else pd.Series(np.nan, index=table.index)
            table = table.assign(**{name: np.where(given.isna(), values, given)})
    return table


def combine(frames: Iterable[pd.DataFrame], columns: Vocabulary) -> pd.DataFrame:
    """One table with every column, numbers as floats and labels as objects."""
    kept = [frame for frame in frames if len(frame)]
    index = pd.Index([row for frame in kept for row in frame.index.tolist()], dtype=object)
    if index.has_duplicates:
        place = str(index[index.duplicated()][0]).rpartition(":")[0]
        raise SettingError(f"{FILE_NAME} names {place} twice, so its rows would count twice. Name it once.")
    texts = [*(name for name, column in columns.items() if column.text), FAULT]
    blocks = []
    for names, kind in (([name for name in columns if name not in texts], float), (texts, object)):
        pieces = [frame.reindex(columns=names).to_numpy(dtype=kind) for frame in kept]
        blocks.append(pd.DataFrame(np.vstack([np.empty((0, len(names)), kind), *pieces]), index, names, dtype=kind))
    return pd.concat(blocks, axis=1)[[*columns, FAULT]]


def as_numbers(cells: "pd.Series[Any]") -> Array:
    """NaN for all that is not a finite number."""
    if cells.dtype.kind not in "fiub":
        cells = pd.to_numeric(cells.astype(object), errors="coerce")
    numbers = cells.to_numpy(dtype=float, na_value=np.nan)
    return np.where(np.isfinite(numbers), numbers, np.nan)


def respell(cells: "pd.Series[Any]", spellings: Sequence[str]) -> "pd.Series[Any]":
    """Labels as text. One that differs from a known spelling only as typing or Excel would make it takes that one."""
    texts = labels(cells)
    known = {label_key(spelling): spelling for spelling in spellings}
    return texts.map({t: t if t in spellings else known.get(label_key(t), t) or None for t in texts.dropna().unique()})


def levels(cells: "pd.Series[Any]") -> list[str]:
    """Of labels that differ only in case or spacing, the commonest."""
    counts = labels(cells).value_counts()
    rarest_first = sorted(counts.index, key=lambda level: (-counts[level], level), reverse=True)
    return sorted({name_key(level): level for level in rarest_first}.values())


def _spellings(name: str, column: Column, old: Sequence[Part], settings: Settings) -> tuple[str, ...]:
    """The categories of an input or of the configuration, as study.toml spells them or else as the old tables do."""
    cells = [part.frame[name].astype(object) for part in old if name in part.frame.columns]
    found = levels(pd.concat(cells)) if cells and name in (*settings.inputs, *settings.configuration) else []
    stated = set(map(label_key, column.spellings))
    return (*column.spellings, *(level for level in found if label_key(level) not in stated))


def label_key(text: str) -> str:
    """What "02" shares with "2.0", and "Rig A" with "rig_a"."""
    try:
        return label(float(text.replace(",", ".")))
    except ValueError:
        return name_key(text)


def _may_be_text(name: str, settings: Settings) -> bool:
    if (given := settings.inputs.get(name)) is not None:
        return not (given.unit or given.range or given.levels)
    return name in settings.configuration and not settings.configuration[name].unit


def _mostly_text(name: str, holders: Sequence[Part], settings: Settings) -> bool:
    stated = [values[name] for values in (*settings.processes.values(), settings.new.configuration) if name in values]
    cells = [part.frame[name].dropna() for part in holders] + [pd.Series(stated, dtype=object)]
    return bool(2 * sum(np.isnan(as_numbers(each)).sum() for each in cells) > sum(map(len, cells)))
