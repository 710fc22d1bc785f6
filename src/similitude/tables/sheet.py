"""One table of a file, with all that is known about where it came from."""

from dataclasses import dataclass, field

import numpy as np
import numpy.typing as npt
import pandas as pd

Lines = npt.NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Sheet:
    """A text file's table, a workbook's sheet, a Tecplot zone or a MATLAB variable.

    A column of numbers is float64 or int64. One that mixes numbers and text, such as "blowout" among results, has
    dtype object, holds floats and strings, and is listed in `faults`: whoever uses that column raises its fault.
    """

    frame: pd.DataFrame  # on a RangeIndex; `pt4 [kPa]` is named `pt4`, and any other header is kept whole
    lines: Lines  # each row's line in the file or row in the sheet, from 1
    units: dict[str, str] = field(default_factory=dict)  # as spelled, for the columns that state one
    name: str = ""  # empty where the format has no names
    kind: str = "sheet"  # or "section", "zone" or "variable"
    notes: tuple[str, ...] = ()  # what was guessed, and what was skipped as a title or comment
    warnings: tuple[str, ...] = ()  # what was left out although it might have been data
    faults: dict[str, str] = field(default_factory=dict)  # by column, a message that names file, row and value
    sections: tuple[str, ...] = ()  # the title over each row, until the sheet is split at them


@dataclass(frozen=True)
class Remarks:
    """A sheet's notes and warnings, while they are being gathered."""

    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
