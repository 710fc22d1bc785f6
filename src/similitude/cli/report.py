"""`similitude report`."""

from pathlib import Path
from typing import Annotated

import typer

from similitude.cli.console import StudyFolder, Workers, progress_bar
from similitude.cli.study_notes import open_study
from similitude.parallel import AS_NEEDED


def report(
    folder: StudyFolder = Path(),
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Instead of report.html in the study.")] = None,
    figures: Annotated[
        str | None, typer.Option(metavar="svg|pdf|png", help="Also write each plot into figures/, beside the report.")
    ] = None,
    only: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Plot this output; repeat for more. Default: up to 20.")
    ] = None,
    workers: Workers = AS_NEEDED,
) -> None:
    """Write report.html: whether to trust the model, and why.

    It is one file that needs no network, and it prints well.
    """
    from similitude.report import page

    study = open_study(folder)
    with progress_bar("Writing the report") as progress:
        path = page.write_report(study, output, outputs=only or (), figures=figures, workers=workers, progress=progress)
    print(f"Wrote {path}" + (f", and the figures in {path.parent / page.FIGURES}" if figures else ""))
