"""Write a model in a format that needs neither Python nor this package."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from similitude.atomic import write_text
from similitude.errors import SettingError, SimilitudeError, did_you_mean
from similitude.export.deviation import CHECKS, Deviation
from similitude.export.domain import Domain
from similitude.export.fmu import write_fmu
from similitude.export.form import reduce
from similitude.export.grid import tabulate
from similitude.export.label import SIGNATURE, label
from similitude.export.lookup import most_rows, write_lookup
from similitude.export.quoting import identifier, printable
from similitude.export.source import check_matlab_name, check_python_name, render
from similitude.model import Model
from similitude.parallel import Progress, on_one_thread
from similitude.tables import read_sheets

SUFFIXES = {"table": (".csv", ".xlsx", ".mat"), "matlab": (".m",), "c": (".c",), "python": (".py",), "fmu": (".fmu",)}


class DeviationWarning(UserWarning):
    """An export was written, but is further from its model than was allowed."""


@dataclass(frozen=True)
class Export:
    path: Path
    deviations: tuple[Deviation, ...]  # one for each output
    allowed: float
    notes: tuple[str, ...]  # sentences on what the file holds
    remedy: str  # for a deviation that is too large

    @property
    def deviation(self) -> float:
        """The largest of any output, as a share of the width of the model's interval."""
        return max(each.largest for each in self.deviations)

    @property
    def met(self) -> bool:
        return self.deviation <= self.allowed

    @property
    def verdict(self) -> str:
        share = f"{100 * self.deviation:.3g} % of the interval's width"
        found = f"At {CHECKS:,} fresh points, its largest deviation from the model is {share}"
        if self.met:
            return f"{found}: within the {100 * self.allowed:g} % allowed."
        worst = max(self.deviations, key=lambda each: each.largest).output
        return f"{found}, in {worst!r}: MORE than the {100 * self.allowed:g} % allowed. {self.remedy}"

    def __str__(self) -> str:
        return "\n".join([f"Wrote {printable(str(self.path))}.", *self.notes, self.verdict])


def export_model(
    model: Model,
    to: str,
    output: str | PathLike[str],
    *,
    deviation: float = 0.1,
    ranges: Mapping[str, Sequence[float]] | None = None,
    level: float = 0.95,
    noise: bool = True,
    workers: int | None = None,
    progress: Progress | None = None,
) -> Export:
    """Write the model's predictions and bounds to one file, and measure how far that is from the model.

    Args:
        model: The model to export.
        to: "table", "matlab", "c", "python" or "fmu".
        output: The file. A table's suffix chooses among .csv, .xlsx and .mat.
        deviation: The largest allowed, as a share of the width of the interval. Missing it raises `DeviationWarning`.
        ranges: By input, its lowest and highest valid value. The default is the model's range, widened to its runs.
        level: The probability that the interval holds.
        noise: Whether the interval is for the next measurement, or for the noise-free curve.
        workers: Processes for several outputs, as joblib's `n_jobs`.
        progress: Called with the amount of work done and its total.
    """
    path = destination(to, Path(output))
    if not 0 < deviation < float("inf"):
        raise SettingError(f"The deviation is {deviation!r}. Give a share of the interval's width, such as 0.1.")
    domain = Domain.of(model, ranges or {}, level, noise)
    if to == "table":
        export = on_one_thread(_as_table, domain, path, deviation, progress)
    else:
        export = _as_code(domain, to, path, deviation, workers, progress)
    if not export.met:
        warnings.warn(f"{path.name} was written. {export.verdict}", DeviationWarning, stacklevel=2)
    return export


def is_export(path: Path) -> bool:
    """Whether a file was written by an export, or is empty, so that replacing it loses nothing."""
    if not path.stat().st_size:
        return True
    if path.suffix.lower() not in (".csv", ".xlsx"):
        return SIGNATURE.encode() in path.read_bytes()
    try:
        return [list(sheet.frame.columns[-1:]) for sheet in read_sheets(path, last_row=2)] == [["extrapolates"]]
    except SimilitudeError:
        return False


def _suffixes_of(to: str) -> tuple[str, ...]:
    if to not in SUFFIXES:
        meant = [name for name, suffixes in SUFFIXES.items() if f".{to}" in suffixes]
        advice = f"A .{to} file is the format {meant[0]!r}." if meant else did_you_mean(to, SUFFIXES)
        raise SettingError(f"There is no format {to!r}. {advice}")
    return SUFFIXES[to]


def destination(to: str, path: Path) -> Path:
    """The file that will be written: `path`, with the format's suffix if it has none."""
    suffixes = _suffixes_of(to)
    if path.is_dir():
        raise SettingError(f"{path} is a folder. Name a file in it, such as {path / ('model' + suffixes[0])}.")
    path = path if path.suffix else path.with_suffix(suffixes[0])
    if path.suffix.lower() not in suffixes:
        raise SettingError(
            f"The format {to!r} cannot be written to {path.name!r}. End the name with {' or '.join(suffixes)}."
        )
    if to == "matlab":
        check_matlab_name(path)
    elif to == "python":
        check_python_name(path)
    return path


def _as_table(domain: Domain, path: Path, allowed: float, progress: Progress | None) -> Export:
    limit = most_rows(domain, path.suffix.lower())
    grid, deviations = tabulate(domain, allowed, limit, progress)
    write_lookup(grid, label(domain, deviations, allowed), path)
    sizes = ", ".join(f"{size} of {v.name!r}" for v, size in zip(domain.inputs, grid.shape, strict=True))
    note = (
        f"The grid has {len(grid.extrapolates):,} points: {sizes}. Interpolate it linearly, and only inside its ends."
    )
    remedy = (
        f"This table may have {limit:,} points. Export to matlab, c, python or fmu, which need no grid, "
        "or narrow the ranges, or allow a larger deviation."
    )
    return Export(path, tuple(deviations), allowed, (note,), remedy)


def _as_code(
    domain: Domain, to: str, path: Path, allowed: float, workers: int | None, progress: Progress | None
) -> Export:
    form, deviations = reduce(domain, allowed, workers, progress)
    lines = label(domain, deviations, allowed)
    if to == "fmu":
        note = write_fmu(form, lines, path)
    else:
        name = path.stem if to == "matlab" else identifier(path.stem)
        write_text(path, render(f"model{SUFFIXES[to][0]}.jinja", form, lines, name))
        function = {"matlab": name, "c": f"{name}_predict", "python": "predict"}[to]
        note = f"Call the function {function}, which the top of the file describes."
    remedy = "Narrow the ranges, allow a larger deviation, or hand over the model file itself, which is exact."
    return Export(path, tuple(deviations), allowed, (note,), remedy)
