"""Tell a table with an empty column in it from tables that stand side by side."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from similitude.errors import DataError
from similitude.tables import spellings
from similitude.tables.grid import Strings, matches
from similitude.tables.headers import quantity_key
from similitude.tables.options import column_letters


@dataclass(frozen=True)
class _Block:
    """Neighbouring columns, between empty ones."""

    names: frozenset[str]
    numeric: tuple[bool, ...]  # by column
    ends: tuple[int, ...]  # the first and last row that hold anything

    @classmethod
    def of(cls, names: Sequence[str], cells: Sequence[Strings]) -> "_Block":
        rows = np.flatnonzero(np.any([~matches(column, "") for column in cells], axis=0))
        numeric = tuple(bool(matches(column, spellings.NUMBER).any()) for column in cells)
        return cls(frozenset(quantity_key(name) for name in names if name), numeric, (*rows[:1], *rows[-1:]))

    def stands_apart_from(self, other: "_Block") -> bool:
        """Tables of different make that fill just the same rows would be a coincidence, and so are one."""
        if 2 * len(self.names & other.names) > max(len(self.names), 2):
            return True
        tables = all(len(block.numeric) > 1 and any(block.numeric) for block in (self, other))
        return tables and (self.ends != other.ends or self.numeric == other.numeric)


def refuse_side_by_side(source: str, names: Sequence[str], cells: Sequence[Strings], kept: Sequence[int]) -> None:
    """The rows of two tables are not the same runs. `kept` are the places of the columns that are not empty."""
    groups = np.split(np.array(kept, dtype=int), np.flatnonzero(np.diff(kept) > 1) + 1)
    if len(groups) < 2:
        return
    blocks = [(g, _Block.of([names[k] for k in g], [cells[k] for k in g])) for g in groups]
    for (left, one), (right, other) in combinations(blocks, 2):
        if one.stands_apart_from(other):
            first, second, whole = (column_letters(each[0], each[-1]) for each in (left, right, kept))
            raise DataError(
                f"{source}: another table may start in column {right[0] + 1}, after an empty one, as if tables stood "
                f'side by side. Set columns = "{first}" or "{second}" to read one of them, or columns = "{whole}" if '
                "each row is one run."
            )
