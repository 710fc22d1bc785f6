"""Open a study for a command, and show what was assumed in reading it."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from similitude.study import Study


def open_study(folder: Path) -> "Study":
    from similitude.study import Study

    study = Study.open(folder)
    for note in study.notes:
        print(f"note: {note}", file=sys.stderr)
    return study


def titled(name: str, study: "Study") -> str:
    return f"{name} [{unit}]" if (unit := study.units.get(name)) else name
