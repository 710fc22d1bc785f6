"""What the binary formats share: a library reads them, and their columns already have types."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd

from similitude.columns import label
from similitude.errors import DataError, SimilitudeError
from similitude.tables.headers import column_names, given_names, name_key
from similitude.tables.options import ReadOptions
from similitude.tables.sheet import Sheet
from similitude.tables.spellings import numbers_among


@contextmanager
def damaged(source: str, kind: str) -> Iterator[None]:
    """The libraries raise nearly every kind of exception on a damaged file."""
    try:
        yield
    except SimilitudeError:
        raise
    except Exception as error:
        reason = " ".join(str(error).split())[:120] or type(error).__name__
        raise DataError(
            f"{source} is damaged, or is not {kind}: {reason}. Save it again, or save it as CSV."
        ) from error


def typed_sheet(
    headers: Sequence[str], columns: Sequence[Any], source: str, options: ReadOptions, units_row: Sequence[str] = ()
) -> Sheet:
    """Its rows are numbered from 1."""
    names, units = column_names(given_names(options.names, headers, source), units_row, source)
    as_text = set(map(name_key, options.text))
    sentinels = [*options.missing, *numbers_among(options.missing)]
    table = {}
    for name, values in zip(names, columns, strict=True):
        column = pd.Series(values)
        if column.dtype.kind in "iuf":
            column = column.astype(np.int64 if np.can_cast(column.to_numpy().dtype, np.int64) else float)
        if sentinels:
            column = column.mask(column.isin(sentinels))
        table[name] = column.map(label, na_action="ignore") if name_key(name) in as_text else column
    frame = pd.DataFrame(table)
    return Sheet(frame, np.arange(1, len(frame) + 1), units)
