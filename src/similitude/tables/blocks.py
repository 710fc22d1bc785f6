"""Tell one table from several that stand side by side."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise

import numpy as np
import pyarrow.compute as pc

from similitude.errors import DataError
from similitude.tables import spellings
from similitude.tables.grid import Strings, mask, matches
from similitude.tables.headers import name_key, quantity_key, split_header
from similitude.tables.numerals import Numerals
from similitude.tables.options import column_letters

_MARK = re.compile(r"(?:[ _.]?\d+|[ _][A-Za-z])$")  # as in phi2, phi.1 and phi_B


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


def refuse_side_by_side(
    source: str, names: Sequence[str], headers: Sequence[str], cells: Sequence[Strings], kept: Sequence[int]
) -> None:
    """The rows of two tables are not the same runs.

    `headers` are the `names` with the titles of their groups, and `kept` the places of the columns that are not empty.
    """
    groups = np.split(np.array(kept, dtype=int), np.flatnonzero(np.diff(kept) > 1) + 1)
    blocks = [(g, _Block.of([names[k] for k in g], [cells[k] for k in g])) for g in groups if len(groups) > 1]
    pairs = [(left, right) for (left, one), (right, other) in combinations(blocks, 2) if one.stands_apart_from(other)]
    for group in groups:
        if seams := _seams(*([each[k] for k in group] for each in (names, headers, cells))):
            pairs += pairwise(np.split(group, seams))
    if pairs:
        left, right = pairs[0]
        first, second, whole = (column_letters(each[0], each[-1]) for each in (left, right, kept))
        raise DataError(
            f"{source}: another table may start in column {right[0] + 1}, as if tables stood side by side. Set "
            f'columns = "{first}" or "{second}" to read one of them, or columns = "{whole}" if each row is one run.'
        )


def _seams(names: Sequence[str], headers: Sequence[str], cells: Sequence[Strings]) -> list[int]:
    """Where another table starts among columns that touch. To end early is not enough: results may be still to come."""
    if len(names) < 4:
        return []
    filled = np.array([mask(pc.not_equal(column, "")) for column in cells])  # (columns, rows)
    ends = np.array([np.flatnonzero(column).max(initial=-1) + 1 for column in filled])
    stems = [name_key(_MARK.sub("", split_header(name)[0])) for name in names]
    seams = []
    for k in range(2, len(names) - 1):
        again = stems[0] != stems[1] and stems[k : k + 2] == stems[:2]
        repeated = names[0] and (headers[k] == headers[0] or (again and name_key(headers[k]) == name_key(headers[0])))
        overhung = ends[0] == ends[:k].max() < ends[k:].min() and filled[:k, : ends[0]].all()
        swept = overhung and sum(len(c.filter(matches(c, spellings.NUMBER)).unique()) > 1 for c in cells[:k]) > 1
        short = 1 < ends[k] == ends[k + 1] == ends[k:].max() < ends[k - 1] and filled[k : k + 2, : ends[k]].all()
        keyed = short and _is_key(cells[k][: ends[k]], cells[:k]) and _is_measured(cells[k - 1])
        if repeated or swept or keyed or (again and ends[0] != ends[k] == ends[k + 1] > 0):
            seams.append(k)
    return seams


def _is_key(cells: Strings, left: Sequence[Strings]) -> bool:
    """Whether a column starts a table, as results would not: with a name for each row, or with a sweep of its own."""
    if len(cells.unique()) < len(cells) or any(cells.equals(other[: len(cells)]) for other in left):
        return False
    if (column := Numerals.of(cells)).text.all():
        return not matches(cells, r".*\d.*").any() or any(mask(pc.is_in(cells, other)).all() for other in left)
    steps = np.diff(column.values)
    counts = column.values[0] > 0 and (steps == 1).all()
    return len(steps) > 2 and not counts and bool(np.allclose(steps, steps[0], rtol=0.02, atol=0))


def _is_measured(cells: Strings) -> bool:
    """Whether the numbers are as irregular as results."""
    values = Numerals.of(cells).values
    steps = np.diff(np.unique(values[np.isfinite(values)])).astype(np.float32)
    return 2 * len(np.unique(steps)) > max(len(cells), 4)
