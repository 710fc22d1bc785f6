"""similitude predict"""

import shutil
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from similitude.cli.console import StudyFolder, print_table, progress_bar
from similitude.cli.reading import Reading, reader_settings
from similitude.cli.study_notes import show_notes
from similitude.errors import SettingError, SimilitudeError
from similitude.parallel import run_all

if TYPE_CHECKING:
    import pandas as pd

    from similitude.model import Model
    from similitude.study import Study

MOST_ALIGNED = 1000  # rows; more are printed as CSV
BATCH = 500_000  # predictions between steps of the progress bar


def predict(
    study: StudyFolder = Path(),
    points: Annotated[Path | None, typer.Option(metavar="FILE", help="A table with a point in each row.")] = None,
    at: Annotated[
        list[str] | None,
        typer.Option(metavar="INPUT=VALUES", help="As x=0.5, x=1,2,3, x=0:1:11 or 'x=300 K'. Several make a grid."),
    ] = None,
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a .csv, .xlsx, .mat or .parquet file, and do not print.")
    ] = None,
    level: Annotated[float, typer.Option(help="The probability that an interval holds.")] = 0.95,
    noise: Annotated[bool, typer.Option(help="Intervals for the next measurement, or the noise-free curve.")] = True,
    model: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A model other than the study's. It needs no study.")
    ] = None,
    read: Reading = None,
) -> None:
    """Predict the new process with the model that `fit` saved.

    Points may be in any units that their headers state. Each output comes with its interval, in the study's unit, and
    `extrapolates` marks the points outside the data.
    """
    if points is None and not at:
        raise SettingError("Say where to predict, with --points FILE or --at INPUT=VALUE.")
    from similitude.study.points import Points

    fitted, opened = _model_and_study(study, model)
    if output:
        _check_output(output, points, opened)
    asked = Points.gather(fitted, opened, points, at or (), reader_settings(read))
    predicted = _predicted(fitted, asked.inputs, level, noise)
    _deliver(*asked.beside(predicted, fitted), output)
    show_notes(*asked.notes)
    if outside := int(predicted["extrapolates"].sum()):
        show_notes(f"{outside:,} of {len(predicted):,} points lie outside the data. Trust those less.")


def _model_and_study(folder: Path, path: Path | None) -> tuple["Model", "Study | None"]:
    """A model is of use even if the data that it came from has gone."""
    from similitude.model_file import load
    from similitude.study.folder import MODEL_NAME, Study
    from similitude.study.settings import FILE_NAME

    if path and not (folder / FILE_NAME).exists():
        return load(path), None
    try:
        study = Study.open(folder)
    except SimilitudeError as error:
        if not path and not (folder / MODEL_NAME).is_file():
            raise
        show_notes(f"The model may be stale, for the study cannot be read: {error}")
        return load(path or folder / MODEL_NAME), None
    model = load(path) if path else study.saved_model()
    if study.is_stale(model):
        show_notes("The model is stale: the study has changed since it was fitted. Run `similitude fit`.")
    return model, study


def _check_output(output: Path, points: Path | None, study: "Study | None") -> None:
    """Only earlier predictions are ever replaced."""
    if study:
        study.check_output(output)
    if not output.exists():
        return
    if points and points.exists() and output.samefile(points):
        raise SettingError(f"{output} holds the points, and is never replaced. Give another --output.")
    if not output.is_file() or (output.stat().st_size and not _holds_predictions(output)):
        raise SettingError(f"{output} exists and does not hold earlier predictions. Delete it, or write elsewhere.")


def _holds_predictions(path: Path) -> bool:
    from similitude.tables import read_sheets

    if path.suffix.lower() in (".csv", ".tsv"):  # their first line is enough, and they may have a million
        with path.open("rb") as file:
            return file.readline().rstrip().endswith(b"extrapolates")
    try:
        return [list(sheet.frame.columns[-1:]) for sheet in read_sheets(path, last_row=2)] == [["extrapolates"]]
    except SimilitudeError:
        return False


def _predicted(model: "Model", points: "pd.DataFrame", level: float, noise: bool) -> "pd.DataFrame":
    import pandas as pd

    from similitude.bulk import MANY

    size = max(BATCH // len(model.outputs), MANY + 1)  # enough for the model to use threads
    batches = [(points.iloc[start : start + size],) for start in range(0, len(points), size)]
    with progress_bar("Predicting") as progress:
        return pd.concat(run_all(partial(model.predict, level=level, noise=noise), batches, 1, progress))


def _deliver(table: "pd.DataFrame", units: dict[str, str], output: Path | None) -> None:
    from similitude.tables import header_of, write_table

    if output:
        write_table(table, output, units=units)
        print(f"Wrote {len(table):,} predictions to {output}.")
    elif len(table) <= MOST_ALIGNED:
        header = [header_of(name, units.get(name, "")) for name in table.columns]
        print_table(header, zip(*(_texts(table, place) for place in range(len(header))), strict=True))
    else:
        with TemporaryDirectory() as folder:
            write_table(table, path := Path(folder) / "predictions.csv", units=units)
            with path.open(encoding="utf-8-sig") as written:
                shutil.copyfileobj(written, sys.stdout)


def _texts(table: "pd.DataFrame", place: int) -> list[object]:
    """A column's cells, with digits enough to tell its rows apart, or a prediction from its bounds."""
    from similitude.plots.axis import digits_for

    cells = table.iloc[:, place]
    output = str(cells.name).removesuffix("_lower").removesuffix("_upper")
    if cells.dtype.kind != "f":
        digits = 6
    elif {f"{output}_lower", f"{output}_upper"} <= set(table.select_dtypes(float)):
        digits = max(map(partial(digits_for, least=6), table[f"{output}_lower"], table[f"{output}_upper"]))
    else:
        digits = digits_for(cells.min(), cells.max(), 6)
    shown = cells.astype(object).where(cells.notna(), "")
    return [f"{cell:.{digits}g}" if isinstance(cell, float) else cell for cell in shown]
