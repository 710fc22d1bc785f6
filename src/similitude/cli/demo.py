"""`similitude demo`: the paper's case study, left as a study folder."""

from pathlib import Path
from typing import Annotated

import typer


def demo(folder: Annotated[Path, typer.Argument(help="Where to leave the study.")] = Path("demo")) -> None:
    """Run the paper's case study, and leave a study folder to copy as a template."""
    from similitude.demo import run

    run(folder)
