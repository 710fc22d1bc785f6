"""`similitude export`."""

import sys
import warnings
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from similitude.cli.console import StudyFolder, Workers, print_table, progress_bar
from similitude.cli.study_notes import show_notes
from similitude.errors import SettingError
from similitude.parallel import AS_NEEDED

if TYPE_CHECKING:
    from similitude.export import Export

DEVIATES = 1

Format = Annotated[str, typer.Option("--to", metavar="FORMAT", help="table, matlab, c, python or fmu.")]
Output = Annotated[
    Path | None,
    typer.Option(metavar="PATH", help="The file; a table may be .csv, .xlsx or .mat. By default, in STUDY/export."),
]
Allowed = Annotated[float, typer.Option(help="The largest allowed, as a share of the width of the model's interval.")]
Ranges = Annotated[
    list[str] | None,
    typer.Option("--range", metavar="NAME=LOW:HIGH", help="Where an input is valid, if not over all of its range."),
]


def export(
    folder: StudyFolder = Path(),
    *,
    to: Format,
    output: Output = None,
    deviation: Allowed = 0.1,
    ranges: Ranges = None,
    level: Annotated[float, typer.Option(help="The probability that the interval holds.")] = 0.95,
    noise: Annotated[bool, typer.Option(help="Bound the next measurement, or else the noise-free curve.")] = True,
    workers: Workers = AS_NEEDED,
) -> None:
    """Write the fitted model for colleagues without Python or this package.

    The file is checked against the model at fresh points. If it deviates by more than is allowed, it is still
    written, and the exit status is 1.
    """
    from similitude.export import DeviationWarning, export_model
    from similitude.export.writing import destination, is_export
    from similitude.study import Study

    study = Study.open(folder)
    path = destination(to, output or study.folder / "export" / "surrogate")
    study.check_output(path)
    if path.exists() and not is_export(path):
        raise SettingError(f"{path} exists and is not an earlier export. Delete it, or give another --output.")
    model = study.saved_model()
    if study.is_stale(model):
        show_notes("The study has changed since this model was fitted. `similitude fit` renews it.")
    limits = dict(map(_range, ranges or []))
    with progress_bar("Exporting") as progress, warnings.catch_warnings():
        warnings.simplefilter("ignore", DeviationWarning)
        write = partial(export_model, workers=workers, progress=progress)
        done = write(model, to, path, deviation=deviation, ranges=limits, level=level, noise=noise)
    _show(done)
    if not done.met:
        raise typer.Exit(DEVIATES)


def _range(text: str) -> tuple[str, tuple[float, float]]:
    name, _, ends = text.rpartition("=")
    try:
        low, high = map(float, ends.split(":"))
    except ValueError:
        raise SettingError(f"The range {text!r} cannot be read. Write it like phi=0.3:0.6.") from None
    return name.strip(), (low, high)


def _show(done: "Export") -> None:
    from similitude.export.quoting import printable

    print(f"Wrote {done.path}.", *done.notes, "", sep="\n")
    header = ["output", "largest deviation", "RMS", "largest, in the value"]
    rows = [
        (each.output, f"{100 * each.largest:.3g} %", f"{100 * each.rms:.3g} %", f"{each.in_units:.2g} {each.unit}")
        for each in done.deviations
    ]
    print_table(header, [list(map(printable, row)) for row in rows])
    print("\n" if done.met else "\nwarning: ", done.verdict, sep="", file=sys.stdout if done.met else sys.stderr)
