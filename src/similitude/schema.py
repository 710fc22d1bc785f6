"""The process representation: configuration, inputs and outputs, and their passage to and from arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from similitude.arrays import Array, Mask
from similitude.columns import Table, as_frame, column, in_units, label, labels, numbers
from similitude.errors import DataError, SettingError, did_you_mean
from similitude.even_points import even_points

Ranges = Mapping[str, Sequence[Any]]
"""By column: its lowest and highest value, or the names of a category's levels."""

_TRUTHS = {"0": "False", "1": "True"}


@dataclass(frozen=True)
class Variable:
    """An input or a configuration parameter: a number within a range, or a category if it has levels."""

    name: str
    unit: str = ""
    low: float = 0.0
    high: float = 1.0
    levels: tuple[str, ...] = ()

    @classmethod
    def of(cls, table: pd.DataFrame, name: str, unit: str, stated: Sequence[Any] | None, role: str) -> "Variable":
        """The range is the stated one, or else that of the table."""
        cells = column(table, name, role)
        if stated is not None and not pd.api.types.is_list_like(stated):
            raise SettingError(f"The range of {name!r} is {stated!r}. Give its lowest and highest value, or levels.")
        named = [] if stated is None else [item for item in stated if isinstance(item, str | bool | np.bool_)]
        if named or _is_category(cells):
            levels = {*labels(cells).dropna(), *map(label, () if stated is None else stated)}
            return cls(name, unit, levels=tuple(sorted(levels)))
        if stated is not None:
            if len(stated) != 2 or None in stated or not np.isfinite(stated).all() or stated[0] > stated[1]:
                raise SettingError(f"The range of {name!r} is {stated!r}. Give its lowest and its highest value.")
            return cls(name, unit, float(stated[0]), float(stated[1]))
        values = numbers(table, name, role)
        if np.isnan(values).all():
            raise DataError(f"Column {name!r} of the {role} is empty. Leave it out, or give its range.")
        return cls(name, unit, float(np.nanmin(values)), float(np.nanmax(values)))

    @property
    def span(self) -> float:
        return self.high - self.low or abs(self.low) or 1.0

    @property
    def width(self) -> int:
        return len(self.levels) or 1

    def encode(self, table: pd.DataFrame, role: str) -> Array:
        """(n, width), NaN where the cell is empty."""
        if not self.levels:
            return ((numbers(table, self.name, role) - self.low) / self.span)[:, None]
        cells = labels(column(table, self.name, role))
        codes = pd.Index(self.levels).get_indexer(pd.Index(cells))
        empty = cells.isna().to_numpy()
        if (unknown := (codes < 0) & ~empty).any():
            row = int(unknown.argmax())
            raise DataError(
                f"Column {self.name!r} of the {role} holds {cells.iloc[row]!r} in row {table.index[row]}, "
                f"a level that no data has. {did_you_mean(cells.iloc[row], self.levels)}"
            )
        return np.where(empty[:, None], np.nan, np.eye(self.width)[codes])

    def refuse_respelling(self, level: str, place: str) -> None:
        """A known level in another spelling would pass for a new one, and be cut off from its data."""
        alike = [known for known in self.levels if _TRUTHS.get(level, level).casefold() == known.casefold()]
        if alike and level not in self.levels:
            raise DataError(f"{place} {level!r}. Write {alike[0]!r}, or name it in `ranges` if it is another level.")

    def at(self, fractions: Array) -> Any:
        """The values that lie these fractions of the way through the range, or through the levels."""
        if self.levels:
            return np.array(self.levels)[np.minimum((fractions * self.width).astype(int), self.width - 1)]
        return np.clip(self.low + fractions * (self.high - self.low), self.low, self.high)


@dataclass(frozen=True)
class Output:
    name: str
    unit: str = ""
    offset: float = 0.0  # added to count from the absolute zero: 273.15 for degC


@dataclass(frozen=True)
class Schema:
    inputs: tuple[Variable, ...]
    outputs: tuple[Output, ...]
    configuration: tuple[Variable, ...] = ()

    @cached_property
    def categorical(self) -> Mask:
        """(d,) which of the encoded inputs belong to a category."""
        return np.array([bool(variable.levels) for variable in self.inputs for _ in range(variable.width)])

    @cached_property
    def units(self) -> dict[str, str]:
        columns: tuple[Variable | Output, ...] = (*self.inputs, *self.outputs, *self.configuration)
        return {each.name: each.unit for each in columns if each.unit}

    @cached_property
    def result_names(self) -> "pd.Index[str]":
        """The columns of a prediction, made once, since an index of text is slow to make."""
        bands = (output.name + end for output in self.outputs for end in ("", "_lower", "_upper"))
        return pd.Index([*bands, "extrapolates"])

    def frame(self, table: Table, role: str) -> pd.DataFrame:
        """A user's table as a DataFrame in these units."""
        return in_units(as_frame(table, role), self.units, role)

    @cached_property
    def _boxes(self) -> Array:
        return np.array([(variable.low, variable.span) for variable in self.inputs]).T

    @cached_property
    def _has_categories(self) -> bool:
        return bool(self.categorical.any())

    def encode(self, table: pd.DataFrame, role: str, *, gaps: bool = False) -> Array:
        """(n, d) the inputs in the unit box. An empty cell is an error unless `gaps`."""
        blocks = [variable.encode(table, role) for variable in self.inputs]
        x = np.concatenate(blocks, axis=1)
        if not gaps and np.isnan(x).any():
            name, block = next((v.name, b) for v, b in zip(self.inputs, blocks, strict=True) if np.isnan(b).any())
            row = table.index[int(np.isnan(block[:, 0]).argmax())]
            raise DataError(f"Column {name!r} of the {role} is empty in row {row}. Fill it in, or drop the row.")
        return x

    def encode_array(self, values: Array) -> Array:
        """As `encode`, from an array (n, inputs) in which a category is the number of its level."""
        x: Array = (values - self._boxes[0]) / self._boxes[1]
        if not self._has_categories:
            return x
        blocks = [values[:, [k]] == np.arange(v.width) if v.levels else x[:, [k]] for k, v in enumerate(self.inputs)]
        for variable, block in zip(self.inputs, blocks, strict=True):
            if variable.levels and not block.any(axis=1).all():
                raise DataError(f"Give {variable.name!r} as the place of its level in {variable.levels}, from 0.")
        return np.concatenate(blocks, axis=1, dtype=float)

    def decode(self, x: Array) -> dict[str, Any]:
        blocks = np.split(x, np.cumsum([variable.width for variable in self.inputs])[:-1], axis=1)
        return {
            v.name: np.array(v.levels)[block.argmax(axis=1)] if v.levels else v.low + v.span * block[:, 0]
            for v, block in zip(self.inputs, blocks, strict=True)
        }

    def encode_configuration(self, values: Mapping[str, Any]) -> Array:
        """(c,) NaN for what is not given, and zeros for a level that no existing process has."""
        names = [variable.name for variable in self.configuration]
        if unknown := [name for name in values if name not in names]:
            raise SettingError(
                f"{unknown[0]!r} is not in the family's configuration. {did_you_mean(unknown[0], names)}"
            )
        encoded: list[float] = []
        for variable in self.configuration:
            value = values.get(variable.name)
            if pd.api.types.is_list_like(value):
                raise SettingError(f"The configuration gives {variable.name!r} as {value!r}. Give a single value.")
            if value is None or pd.isna(value):
                encoded += [np.nan] * variable.width
            elif variable.levels:
                variable.refuse_respelling(label(value), f"The configuration gives {variable.name!r} as")
                encoded += [float(label(value) == level) for level in variable.levels]
            else:
                encoded.append((_finite(variable.name, value) - variable.low) / variable.span)
        return np.array(encoded)

    def with_levels_of(self, table: pd.DataFrame, role: str) -> "Schema":
        """This schema, with any level of a category that only the table has."""
        inputs = tuple(
            replace(v, levels=tuple(sorted({*v.levels, *labels(column(table, v.name, role)).dropna()})))
            if v.levels
            else v
            for v in self.inputs
        )
        for known, wider in zip(self.inputs, inputs, strict=True):
            for level in sorted({*wider.levels} - {*known.levels}):
                known.refuse_respelling(level, f"Column {known.name!r} of the {role} holds")
        return self if inputs == self.inputs else replace(self, inputs=inputs)

    def sample(self, count: int) -> pd.DataFrame:
        """Points spread evenly through the ranges, the same on every call."""
        fractions = even_points(count, len(self.inputs))
        return pd.DataFrame({v.name: v.at(fractions[:, k]) for k, v in enumerate(self.inputs)})


def as_given(schema: Schema, table: pd.DataFrame) -> pd.DataFrame:
    """With each category's cells as the values that their labels stand for, fit to be handed to a user's code."""
    for variable in (*schema.inputs, *schema.configuration):
        if variable.levels and variable.name in table.columns:
            cells = labels(table[variable.name])
            values = typed(sorted({*variable.levels, *cells.dropna()}))
            if not any(isinstance(value, str) for value in values.values()):
                table = table.assign(**{variable.name: cells.map(values).infer_objects()})
    return table


def typed(levels: Sequence[str]) -> dict[str, Any]:
    """What a category's labels stand for: booleans or numbers if all spell one, since "False" would count as true."""
    if set(levels) <= set(_TRUTHS.values()):
        return {level: level == "True" for level in levels}
    values = pd.to_numeric(pd.Series(levels), errors="coerce").dropna().tolist()
    return dict(zip(levels, values if [*map(label, values)] == [*levels] else levels, strict=True))


def _is_category(cells: "pd.Series[Any]") -> bool:
    """Mostly numbers with some text is a column of numbers with typing errors, not a category."""
    if isinstance(cells.dtype, pd.CategoricalDtype) or pd.api.types.infer_dtype(cells) == "boolean":
        return True
    if pd.api.types.is_numeric_dtype(cells) or cells.isna().all():
        return False
    texts = cells.dropna().astype(str).str.replace(",", ".")  # a decimal comma is such an error
    return bool(pd.to_numeric(texts, errors="coerce").isna().mean() > 0.5)


def _finite(name: str, value: Any) -> float:
    try:
        number = float(value)
    except (TypeError, ValueError):
        number = np.nan
    if not np.isfinite(number):
        raise SettingError(f"The configuration gives {name!r} as {value!r}. Give a finite number.")
    return number
