"""Turn a column of cells into numbers, whichever mark the writer's locale uses for decimals."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from similitude.arrays import Array, Mask
from similitude.tables import spellings
from similitude.tables.grid import Strings, mask, matches


@dataclass(frozen=True, eq=False)
class Numerals:
    """A column's cells, each a number, a gap or text."""

    cells: Strings
    values: Array  # NaN if not a number; 1.234 and 1,234 are read as decimals until `decimal_marks` says otherwise
    text: Mask
    percent: Mask  # written as 25%, and held as 25
    simple: bool  # every number is spelled as Python would spell it

    @classmethod
    def of(cls, cells: Strings, missing: Sequence[str] = ()) -> "Numerals":
        blank = pc.is_in(cells, pa.array(["", *missing]))
        none = np.zeros(len(cells), dtype=bool)
        try:
            _floats(cells[:50], blank[:50])  # a cast that fails is slow, so fail early
            column = cls(cells, _floats(cells, blank), none, none, simple=True)
        except pa.ArrowInvalid:
            column = _local(cells, mask(blank))
        if sentinels := spellings.numbers_among(missing):
            return replace(column, values=np.where(np.isin(column.values, sentinels), np.nan, column.values))
        return column

    @property
    def number(self) -> Mask:
        return ~np.isnan(self.values)

    def has_commas(self) -> bool:
        return not self.simple and bool((mask(pc.match_substring(self.cells, ",")) & self.number).any())

    def doubtful(self, mark: str) -> Mask:
        """The cells such as 1.234, in which the mark could set off decimals or thousands."""
        numbers = self._numbers
        return matches(numbers, spellings.EITHER_WAY) & mask(pc.match_substring(numbers, mark))

    def decimal_marks(self) -> set[str]:
        """The marks that some cell can only mean as its decimal mark."""
        numbers = self._numbers
        certain = numbers.filter(~matches(numbers, spellings.EITHER_WAY))
        spelled = {
            ".": rf"{spellings.POINT}|{spellings.COMMA_GROUPS}|[\d '’]+\.\d+",
            ",": rf"{spellings.COMMA}|{spellings.POINT_GROUPS}|[\d '’]+,\d+",
        }
        return {mark for mark, pattern in spelled.items() if matches(certain, rf"[+-]?(?:{pattern}) ?%?").any()}

    def has_groups(self, mark: str) -> bool:
        """Whether some cell can only mean the mark as setting off thousands."""
        return bool(matches(self._numbers, rf"[+-]?\d+\{mark}\d+[.,].*").any())

    def with_groups(self, cells: Mask) -> "Numerals":
        """With these doubtful cells read as thousands."""
        return replace(self, values=np.where(cells, np.round(self.values * 1000), self.values))

    @cached_property
    def _numbers(self) -> Strings:
        return pc.if_else(self.number, _plain(self.cells), "")


def _floats(cells: Strings, skip: Strings) -> Array:
    """Correctly rounded, so that a float written with `repr` comes back to the last bit."""
    kept = pc.if_else(skip, pa.scalar(None, pa.string()), cells)
    return np.array(kept.cast(pa.float64()).to_numpy(zero_copy_only=False), dtype=float)


def _plain(cells: Strings) -> Strings:
    if pc.all(pc.string_is_ascii(cells), min_count=0).as_py():
        return cells
    coded = cells.dictionary_encode()
    return pa.array(map(spellings.plain, coded.dictionary.to_pylist()), pa.string()).take(coded.indices)


def _local(cells: Strings, blank: Mask) -> Numerals:
    """The slower way, for a column with text, decimal commas, groups of thousands or per cent signs."""
    digits = _plain(cells)
    number = matches(digits, spellings.NUMBER) & ~blank
    text = ~number & ~blank
    text[text] = ~matches(digits.filter(text), spellings.NO_NUMBER)
    percent = number & mask(pc.ends_with(digits, "%"))
    digits = digits.filter(number)
    if not matches(digits, r"[+-]?\d*[.,]?\d*(?:e[+-]?\d+)?").all():
        digits = pc.replace_substring_regex(pc.replace_substring_regex(digits, "[ '’%]", ""), "[dD]", "e")
        for mark, groups in ((",", spellings.COMMA_GROUPS), (".", spellings.POINT_GROUPS)):
            grouped = matches(digits, f"[+-]?{groups}") & ~matches(digits, spellings.EITHER_WAY)
            digits = pc.if_else(grouped, pc.replace_substring(digits, mark, ""), digits)
    values = np.full(len(cells), np.nan)
    values[number] = pc.replace_substring(digits, ",", ".").cast(pa.float64()).to_numpy()
    return Numerals(cells, values, text, percent, simple=False)
