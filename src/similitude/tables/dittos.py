"""Fill in the cells that stand for the one above."""

from itertools import takewhile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from similitude.arrays import Mask
from similitude.tables import spellings
from similitude.tables.grid import Strings, mask, matches


def fill_dittos(cells: Strings, stated: bool | None, *, could_be_level: bool) -> tuple[Strings, int | None]:
    """The cells with their ditto marks filled in, and the first row whose "same" may as well be a category's level.

    Nothing stands above the first cell, so what it holds is no ditto mark anywhere in its column.
    """
    marked = mask(pc.is_in(pc.utf8_lower(cells), pa.array(spellings.DITTOS)))
    if stated is False or not marked.any():
        return cells, None
    marked &= mask(pc.not_equal(pc.utf8_lower(cells), cells[0].as_py().lower()))
    doubtful = marked & matches(cells, "same")
    if stated is None and could_be_level and doubtful.any() and not matches(cells, spellings.NUMBER).any():
        return cells, int(doubtful.argmax())
    return _from_above(cells, marked), None


def fill_blanks(cells: Strings) -> Strings:
    return _from_above(cells, mask(pc.equal(cells, "")))


def _from_above(cells: Strings, marked: Mask) -> Strings:
    return cells.take(np.maximum.accumulate(np.where(marked, 0, np.arange(len(cells))))) if marked.any() else cells


def fill_groups(cells: dict[str, Strings]) -> tuple[dict[str, Strings], Mask] | None:
    """If each group's label has a row to itself, the first columns with those rows' cells filled in, and the runs."""
    if not cells:
        return None
    name, first = next(iter(cells.items()))
    heads = mask(pc.not_equal(first, ""))
    if heads.sum() < 2 or not heads[0] or (heads[1:] & heads[:-1]).any():
        return None
    if matches(first, spellings.NUMBER).any() and not spellings.names_articles(name):
        return None
    filled = {other: mask(pc.not_equal(column, "")) for other, column in cells.items()}
    group = list(takewhile(lambda other: (filled[other] == heads).all(), cells))
    if any(filled[other][heads].any() for other in cells if other not in group) or len(group) == len(cells):
        return None
    sources = np.flatnonzero(heads)[np.cumsum(heads) - 1]
    return {other: cells[other].take(sources) for other in group}, ~heads
