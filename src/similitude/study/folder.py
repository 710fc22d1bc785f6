"""The study as it stands on disk."""

from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from similitude.arrays import Mask
from similitude.errors import DataError, ModelFileError, SettingError, SimilitudeError
from similitude.family import Family
from similitude.measurements import Measurements
from similitude.methods import options_for, options_text
from similitude.model import Model
from similitude.model_file import load
from similitude.parallel import Progress
from similitude.relatives import describe, digest, split
from similitude.study import rows, sheets
from similitude.study.assembly import assemble, assemble_points
from similitude.study.parts import paths_of
from similitude.study.settings import FILE_NAME, FileSettings, Settings
from similitude.study.vocabulary import Vocabulary, derive
from similitude.tolerance import Tolerance

MODEL_NAME = "model.json"


def locate(path: Path) -> tuple[Path, Settings]:
    """A study's folder and settings, from that folder or its study.toml."""
    folder = path.parent if path.name == FILE_NAME else path
    return folder, Settings.read(folder / FILE_NAME)


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """A study folder, read once. Open it again to see later changes.

    The tables are in the study's units and indexed by file and row, such as "runs/002.csv:5". In those of the new
    process an input `x` is the achieved value, beside `x_commanded`. They also have the sheets' `rank`, `status`,
    `note`, `purpose`, `run_cost` and `model_hash`, and for each output `y_predicted`, `y_lower` and `y_upper`.
    """

    folder: Path
    settings: Settings
    existing: pd.DataFrame
    runs: pd.DataFrame  # those that a fit learns from
    verification: pd.DataFrame  # those with results that are kept from the fit
    pending: pd.DataFrame
    failed: pd.DataFrame
    excluded: pd.DataFrame  # of any process, each with its `reason`
    configuration: Mapping[str, float | str]  # of the new process, as far as it is known
    units: Mapping[str, str]  # of the columns that have one
    columns: Vocabulary  # all that the study reads
    files: Mapping[str, str]  # by path from the folder, its SHA-256
    notes: tuple[str, ...]  # what was assumed or left out, which a command should show

    @classmethod
    def open(cls, folder: str | PathLike[str] = ".") -> "Study":
        """Read study.toml, the tables that it names and the sheets under runs/."""
        return cls.of(*locate(Path(folder)))

    @classmethod
    def of(cls, folder: Path, settings: Settings) -> "Study":
        """The study that these settings would make of the folder."""
        study = cls(folder, settings, **assemble(folder, settings))
        _ = study.tolerances, study.uncertainty, study._uncertainty("existing_uncertainty")  # their units must fit
        return study

    @property
    def inputs(self) -> list[str]:
        return list(self.settings.inputs)

    @property
    def outputs(self) -> list[str]:
        return list(self.settings.outputs)

    @property
    def model_path(self) -> Path:
        return self.folder / MODEL_NAME

    @property
    def tolerances(self) -> dict[str, Tolerance]:
        """Of the outputs that have one, in their units."""
        stated = {name: output.tolerance for name, output in self.settings.outputs.items()}
        return {name: self._in_unit(given, name, "tolerance") for name, given in stated.items() if given}

    @property
    def uncertainty(self) -> dict[str, float | str]:
        """Of the new runs, as `Family.migrate` takes it."""
        return self._uncertainty("uncertainty")

    @property
    def ranges(self) -> dict[str, list[Any]]:
        """By input, its lowest and highest value or its categories: as stated, or else as in the existing tables."""
        ranges: dict[str, list[Any]] = {}
        for name, given in self.settings.inputs.items():
            cells = self.existing[name].dropna()
            if cells.dtype == object:
                ranges[name] = list(given.categories or sorted(cells.unique()))
            elif len(values := np.array(given.range or given.levels or cells)):
                ranges[name] = [float(values.min()), float(values.max())]
        return ranges

    @property
    def recordable(self) -> pd.DataFrame:
        """The pending rows that `record` takes. A result is filed by sheet and rank, so these must name one row."""
        finished = (self.runs, self.verification, self.failed, self.excluded)
        ranks = pd.concat([table["rank"].astype(float) for table in (*finished, self.pending)]).dropna()
        origins = pd.Series([sheets.origin_of(sheets.path_in(row)) for row in ranks.index], ranks.index, dtype=str)
        own = ~pd.DataFrame({"origin": origins, "rank": ranks}).duplicated()
        usable = own & (ranks % 1 == 0) & origins.str.startswith(f"{sheets.FOLDER}/")
        return self.pending[self.pending.index.isin(ranks.index[usable])]

    def family(
        self, *, reuse: Model | None = None, workers: int | None = None, progress: Progress | None = None
    ) -> Family:
        """Fit the existing processes, unless the model `reuse` holds that very fit."""
        settings = self.settings
        return Family.fit(
            self.existing,
            inputs=self.inputs,
            outputs=self.outputs,
            process=settings.process,
            configuration=list(settings.configuration),
            method=settings.method,
            ranges=self.ranges,
            units=self._tabled_units,
            uncertainty=self._uncertainty("existing_uncertainty"),
            options=settings.options,
            reuse=reuse,
            workers=workers,
            progress=progress,
        )

    def model(
        self,
        family: Family | None = None,
        *,
        reuse: Model | None = None,
        workers: int | None = None,
        progress: Progress | None = None,
    ) -> Model:
        """Fit the new process to `runs`. Nothing is saved."""
        family = family or self.family(reuse=reuse, workers=workers, progress=progress)
        return family.migrate(
            self.runs, self.configuration, uncertainty=self.uncertainty, workers=workers, progress=progress
        )

    def saved_model(self) -> Model:
        if not self.model_path.is_file():
            raise ModelFileError(f"There is no {self.model_path} yet. Run `similitude fit` first.")
        return load(self.model_path)

    def is_stale(self, model: Model) -> bool:
        """Whether the study's data, columns, ranges, method or options have changed since the model was fitted."""
        roles = (self.inputs, self.outputs, list(self.settings.configuration), self.settings.process)
        schema = describe(self.existing, *roles, self.ranges, self._tabled_units)[0].with_levels_of(self.runs, "runs")
        method = self.settings.method, options_text(options_for(self.settings.method, self.settings.options))
        if (model.method, model.options, model.schema, model.configuration) != (*method, schema, self.configuration):
            return True
        relatives = split(self.existing, schema, self.settings.process, self._uncertainty("existing_uncertainty"))
        measured = Measurements.of(self.runs, schema, self.uncertainty, "runs")
        return (model.existing_hash, model.measured.digest()) != (digest(relatives), measured.digest())

    def check_output(self, path: Path) -> None:
        """Refuse a place to write where the study reads: a file there would be lost, or taken for data."""
        target = path.resolve()
        patterns = [(self.folder / entry.path).resolve() for entry in (*self.settings.files, *self.settings.new.files)]
        own = [self.model_path, *(self.folder / name for name in self.files)]
        if (
            target.is_relative_to((self.folder / sheets.FOLDER).resolve())
            or any(target.match(str(pattern)) for pattern in patterns)
            or (target.exists() and any(file.exists() and target.samefile(file) for file in own))
        ):
            raise SettingError(f"{path} is where the study keeps or reads its data. Write somewhere else.")

    def entry_for(self, path: Path) -> FileSettings:
        """How to read a file: as study.toml says, if it is one of the study's."""
        for entry in (*self.settings.files, *self.settings.new.files):
            if path.resolve() in ((self.folder / name).resolve() for name in paths_of(self.folder, entry.path)):
                return entry
        return FileSettings(path=str(path))

    def read_points(self, path: Path, notes: list[str] | None = None) -> pd.DataFrame:
        """Any table of the new process's runs or settings, in the form of `runs`. Remarks are added to `notes`."""
        notes = [] if notes is None else notes
        if not path.is_file():
            raise DataError(f"There is no file {path}. Check the path.")
        table = assemble_points(path, self.entry_for(path), self.settings, self.columns, notes)
        table = derive(table.assign(**self.configuration), self.settings, self.units)
        table = derive(rows.use_expected(table, self.settings, notes), self.settings, self.units)
        rows.refuse_empty(table, self.inputs, "Fill it in, or delete the row.")
        return table

    def complete(self, points: pd.DataFrame) -> pd.DataFrame:
        """Settings with all that follows from them: expected values, the configuration and derived columns."""
        known = {name: given.expected for name, given in self.settings.inputs.items() if not given.settable}
        known |= self.configuration
        filled = points.assign(**{name: value for name, value in known.items() if name not in points.columns})
        return derive(filled, self.settings, self.units)

    def allowed(self, points: pd.DataFrame) -> Mask:
        """Which settings keep all the `limits`."""
        table, keeps = self.complete(points), np.ones(len(points), dtype=bool)
        for rule in self.settings.limits:
            if unknown := [name for name in rule.names if name not in table.columns]:
                raise SettingError(f"{FILE_NAME}, limits: {rule.text!r} needs {unknown[0]!r}. Give its value.")
            keeps &= rule.holds(table, self.units)
        return keeps

    def write_sheet(
        self, plan: pd.DataFrame, model: Model | None = None, *, purpose: str = "fit", suffix: str = ".csv"
    ) -> Path:
        """Write the next numbered sheet under runs/. No sheet is ever replaced.

        Args:
            plan: The settings, in run order. Its `rank`, `run_cost`, `status`, `note`, `purpose` and results are kept.
            model: Its predictions stand beside the result cells, and its hash names it.
            purpose: "fit", or "verify" for runs that fits must not learn from until they are released.
            suffix: ".csv" or ".xlsx".
        """
        return sheets.write_next(self.folder, sheets.lay_out(plan, self.settings, model, purpose), self.units, suffix)

    def record(self, row: str, results: Mapping[str, Any] | None = None, *, failure: str | None = None) -> None:
        """Put the outcome of a pending row on disk, atomically and beside its sheet, which stays as it is.

        Args:
            row: A label from the index of `recordable`.
            results: Outputs or their sources, and any achieved inputs, in the study's units.
            failure: Why the run failed, if it did.
        """
        if (rank := self.recordable["rank"].get(row)) is None:
            raise DataError(
                f"{row} is not a pending row under {sheets.FOLDER}/ with a whole rank of its own, "
                "so a result cannot be recorded for it."
            )
        values = {name: self.pending[name].loc[row] for name, given in self.settings.inputs.items() if given.settable}
        values |= {f"{name}_achieved" if name in self.inputs else name: v for name, v in (results or {}).items()}
        values |= {} if failure is None else {"status": "failed", "note": failure}
        sheets.write_result(self.folder, sheets.path_in(row), int(rank), values, self.units)

    def release(self) -> None:
        """Let fits learn from the sheets that hold the present verification runs."""
        for path in dict.fromkeys(map(sheets.path_in, self.verification.index)):
            if path.startswith(f"{sheets.FOLDER}/"):
                sheets.write_release(self.folder, path)

    def __repr__(self) -> str:
        counts = f"existing={len(self.existing)}, runs={len(self.runs)}, pending={len(self.pending)}"
        return f"Study({str(self.folder)!r}, {counts})"

    @property
    def _tabled_units(self) -> dict[str, str]:
        """Without those of the sheets' own columns, which a family would take for misspelt names."""
        return {name: unit for name, unit in self.units.items() if name in self.existing.columns}

    def _uncertainty(self, key: str) -> dict[str, float | str]:
        found: dict[str, float | str] = {}
        for name, output in self.settings.outputs.items():
            if isinstance(given := getattr(output, key), Tolerance):
                amount = self._in_unit(given, name, key).value
                found[name] = f"{amount!r}%" if given.basis == "reading" else amount
            elif given:
                found[name] = given
        return found

    def _in_unit(self, amount: Tolerance, output: str, key: str) -> Tolerance:
        try:
            return amount.in_unit(self.units.get(output, ""))
        except SimilitudeError as error:
            raise type(error)(f"{FILE_NAME}, outputs.{output}.{key}: {error}") from None
