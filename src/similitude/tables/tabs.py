"""Compare a workbook's sheets by their rows, after rounding and conversion of units, and by what they name."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from similitude.arrays import Array
from similitude.errors import UnitError
from similitude.tables.headers import quantity_key
from similitude.tables.sheet import Sheet
from similitude.units import convert

MOST = 0.8  # the share of rows that counts as nearly all
_Form = tuple[tuple[str, str, int], ...]  # each column's key, unit and decimals


class Tab:
    """Each pair of a workbook's tabs is compared, so all that concerns one alone is worked out once."""

    def __init__(self, sheet: Sheet) -> None:
        self.sheet, self.shape, self.size = sheet, sheet.frame.shape, len(sheet.frame)
        self.words = _words(sheet.name)
        keys = {name: quantity_key(name) for name in sheet.frame.columns}
        counts = Counter(keys.values())
        # By column, what it shares with its namesakes on other sheets. `T` and `t` stay apart.
        self.keys = {name: key if counts[key] == 1 else name for name, key in keys.items()}
        self.numbers: dict[str, tuple[Array, str]] = {}  # by key, the values and their unit
        self.texts: dict[str, list[str]] = {}
        forms = []
        for name, key in self.keys.items():
            cells, unit = sheet.frame[name], sheet.units.get(name, "")
            if cells.dtype.kind not in "if":
                self.texts[key] = cells.fillna("").astype(str).tolist()
            if cells.dtype.kind in "if" or name in sheet.faults:
                self.numbers[key] = values, _ = (
                    np.asarray(pd.to_numeric(cells.to_numpy(), errors="coerce"), float),
                    unit,
                )
                forms.append((key, unit, _decimals(values)))
        self._written: _Form = tuple(forms)
        self._exact: _Form = tuple((key, unit, 9) for key, unit, _ in forms)
        self._columns: dict[tuple[str, str], Array] = {}
        self._known: dict[_Form, tuple[list[bytes], frozenset[bytes]]] = {}

    def drawn_from(self, other: "Tab") -> tuple[set[int], bool]:
        """Its rows whose numbers are the other's runs or statistics, and whether it has nearly all of those runs."""
        form = self._written
        if not self.numbers.keys() <= other.numbers.keys():
            form = tuple(column for column in form if column[0] in other.numbers)
        if len(form) < 2:
            return set(), False
        (own, mine), (theirs, known) = self._rows(form), other._rows(form)
        if mine.isdisjoint(known):
            return set(), False
        shared = known.intersection(own)
        held = sum(row in shared for row in theirs)
        return {k for k, row in enumerate(own) if row in shared}, held > 1 and held >= MOST * other.size

    def stands_in(self, other: "Tab") -> bool:
        """Whether the other has each of its rows, to the last digit and word. A few coarse ones may agree by luck."""
        if len(form := self._exact) < 2 or not self.has_only_columns_of(other):
            return False
        if self._rows(form)[0][0] not in other._rows(form)[1]:
            return False
        own, theirs = (
            Counter(zip(tab._rows(form)[0], *(tab.texts[key] for key in self.texts), strict=True))
            for tab in (self, other)
        )
        return own <= theirs and len(np.unique(self.numbers[form[-1][0]][0])) > 2

    def has_only_columns_of(self, other: "Tab") -> bool:
        return self.numbers.keys() <= other.numbers.keys() and self.texts.keys() <= other.texts.keys()

    def cited(self, others: Sequence["Tab"]) -> int:
        """How many of the others it names, in a column of labels or in headers that they lack."""
        own = {name: key for name, key in self.keys.items() if not any(key in each.keys.values() for each in others)}
        if not own:
            return 0
        names, headers = [other.words for other in others], list(map(_words, own))
        spelled = [name for name in names if any(word.isalpha() for word in name) and len("".join(name)) > 1]
        counts = [sum(any(name <= header for header in headers) for name in spelled)]
        for labels in ({*map(_words, set(self.texts[key]))} for key in own.values() if key in self.texts):
            meant = ([name for name in names if label and (label <= name or name <= label)] for label in labels)
            counts.append(len({each[0] for each in meant if len(each) == 1}))
        return max(counts)

    def _rows(self, form: _Form) -> tuple[list[bytes], frozenset[bytes]]:
        """Each row as it would be written in that form; and the same with the rows of the columns' statistics."""
        if (known := self._known.get(form)) is None:
            table = np.column_stack([_rounded(self._column(key, unit), decimals) for key, unit, decimals in form])
            rows = [row.tobytes() for row in np.where(np.isnan(table), np.nan, table)]
            known = self._known[form] = rows[: self.size], frozenset(rows)
        return known

    def _column(self, key: str, unit: str) -> Array:
        if (key, unit) not in self._columns:
            self._columns[key, unit] = _with_statistics(_in_unit(*self.numbers[key], unit))
        return self._columns[key, unit]


def _words(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"[^\W\d_]+|\d+(?:\.\d+)?", text.casefold())) or frozenset([text])


def _in_unit(values: Array, unit: str, wanted: str) -> Array:
    try:
        return convert(values, unit, wanted) if unit and wanted else values
    except UnitError:
        return values


def _with_statistics(values: Array) -> Array:
    known = values[np.isfinite(values)] if np.isfinite(values).any() else np.full(1, np.nan)
    return np.asarray(np.r_[values, known.mean(), np.median(known), known.sum(), known.min(), known.max()])


def _decimals(values: Array) -> int:
    """The fewest that the values can be written with, up to nine."""
    known = values[np.isfinite(values)]
    return next((n for n in range(9) if (np.abs(_rounded(known, n) - known) <= 1e-12 * np.abs(known)).all()), 9)


def _rounded(values: Array, decimals: int) -> Array:
    """As a spreadsheet rounds, with halves away from zero. At nine decimals it keeps seven digits, of any size."""
    with np.errstate(over="ignore", invalid="ignore"):
        nudged = values * (1 + 1e-12)
        return np.asarray((nudged.round(decimals) if decimals < 9 else nudged.astype(np.float32)) + 0, dtype=float)
