"""`similitude demo`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from similitude.cli.console import print_table, progress_bar


def demo(
    folder: Annotated[Path, typer.Argument(metavar="[FOLDER]", help="Where to leave the study.")] = Path("demo"),
) -> None:
    """Run the paper's case study, and leave a study to copy.

    A new scramjet combustor is modelled from three existing ones and 21 runs, by the staged method. It needs no files,
    and replaces none but those that an earlier demo left unchanged.
    """
    from similitude.demo import write_demo

    with progress_bar("Running the case study") as progress:
        found = write_demo(folder, progress)
    print("A combustor of area ratio 2.0, modelled from those of 1.5, 2.4 and 3.0 by the staged method.")
    print(f"RMS error against the mechanism model, at the {found.validation_pairs} points that were not run:\n")
    rows = [(stage, *(f"{error:.4f} %" for error in errors)) for stage, errors in found.errors.iterrows()]
    print_table(["stage", *found.errors.columns], rows)
    print(f"\nThe report is {folder / 'report.html'}, and Figures 3, 4 and 5 are in {folder / 'figures'}.")
    print(f"Try `similitude verify {shlex.quote(str(folder))}`, or copy the folder and edit its study.toml.")
