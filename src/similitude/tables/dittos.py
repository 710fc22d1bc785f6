"""Fill in the cells that stand for the one above."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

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
    sources = np.maximum.accumulate(np.where(marked, 0, np.arange(len(cells))))
    return cells.take(sources) if marked.any() else cells, None
