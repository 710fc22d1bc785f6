"""Read a study for a command, and show its notes, names and figures."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

    from similitude.study import Study


def open_study(folder: Path) -> "Study":
    from similitude.study import Study

    study = Study.open(folder)
    show_notes(*study.notes)
    return study


def read_points(study: "Study", path: Path) -> "pd.DataFrame":
    notes: list[str] = []
    points = study.read_points(path, notes)
    show_notes(*notes)
    return points


def show_notes(*notes: str) -> None:
    for note in notes:
        print(f"note: {note}", file=sys.stderr)


def titled(name: str, study: "Study") -> str:
    from similitude.tables import header_of

    return header_of(name, study.units.get(name, ""))


def figures(*values: float) -> list[str]:
    """A value and the ends of its interval, to as many figures as tell them apart: four at least."""
    counts = [len({f"{value:.{n}g}" for value in values}) for n in range(3, 9)]
    digits = min(4 + counts.index(counts[-1]), 8)  # on a plateau, no number of figures tells them apart
    return [f"{value:.{digits}g}" for value in values]
