"""Open a study for a command, and show what was assumed in reading it."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

    from similitude.study import Study


def open_study(folder: Path) -> "Study":
    from similitude.study import Study

    study = Study.open(folder)
    show_notes(study.notes)
    return study


def read_points(study: "Study", path: Path) -> "pd.DataFrame":
    notes: list[str] = []
    points = study.read_points(path, notes)
    show_notes(notes)
    return points


def show_notes(notes: Iterable[str]) -> None:
    for note in notes:
        print(f"note: {note}", file=sys.stderr)


def titled(name: str, study: "Study") -> str:
    return f"{name} [{unit}]" if (unit := study.units.get(name)) else name
