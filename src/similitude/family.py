"""The existing processes, and what they teach about a new one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from similitude import solver as solvers
from similitude.arrays import Array
from similitude.columns import Table, Uncertainty, as_frame, by_name, column, in_units, labels, units_of, with_columns
from similitude.coverage import Coverage
from similitude.errors import DataError, SettingError, did_you_mean
from similitude.measurements import Measurements
from similitude.methods import method_named, options_for, options_text, revision
from similitude.methods.interface import Base, Runs, Source, Surrogate
from similitude.model import Model
from similitude.parallel import Progress, run_all
from similitude.relatives import ROLE, Relative, configuration_in, describe, digest, split
from similitude.schema import Ranges, Schema

MOST_RUNS = 1000


@dataclass(frozen=True, eq=False, repr=False)
class Family:
    """Existing processes, fitted once, from which any number of new ones can be modelled. Made by `Family.fit`."""

    schema: Schema
    method: str
    process: str
    _existing: pd.DataFrame
    _options: Any
    _uncertainty: Uncertainty
    _solver: solvers.Sampler | None
    _lessons: dict[Any, "_Lesson"] = field(default_factory=dict)

    @classmethod
    def fit(
        cls,
        existing: Table | None = None,
        *,
        inputs: Sequence[str],
        outputs: Sequence[str],
        process: str | None = None,
        configuration: Sequence[str] = (),
        method: str = "bayesian",
        ranges: Ranges | None = None,
        units: Mapping[str, str] | None = None,
        uncertainty: Uncertainty | None = None,
        base: solvers.Solver | None = None,
        base_runs: int | None = None,
        options: Mapping[str, Any] | None = None,
        reuse: Model | None = None,
        workers: int | None = None,
        progress: Progress | None = None,
    ) -> "Family":
        """Learn from the existing processes.

        Args:
            existing: A row for each run of each existing process.
            inputs: The columns that vary from run to run. Text makes a category.
            outputs: The columns to predict. A row may lack some.
            process: The column that tells the processes apart. Without it, the table is one process.
            configuration: The columns that are fixed for each process, such as its size.
            method: "bayesian", or the paper's "staged".
            ranges: By input, its lowest and highest value or its levels. The default is what the table covers.
            units: By column, beside those that `read_table` found. They label results, tell where zero is for units
                such as degC and psig, and are what later tables with other units are converted to.
            uncertainty: By output, the table's known standard uncertainty: a number, "1%" or a column's name.
            base: A function from a DataFrame of inputs and configuration to the outputs, used as one more relative.
            base_runs: How many points to ask `base` for. The default grows with the inputs, up to 250.
            options: The method's own options.
            reuse: An earlier model. If it rests on the same table and settings, the processes are not fitted again.
            workers: Processes for fitting several outputs, as joblib's `n_jobs`.
            progress: Called with the number of outputs done and their total.
        """
        if existing is None and base is None:
            raise SettingError("Give a table of existing processes, a function as `base`, or both.")
        ranges, units = by_name(ranges, "ranges"), by_name(units, "units")
        uncertainty = by_name(uncertainty, "uncertainty")
        table = None if existing is None else as_frame(existing, ROLE)
        if table is not None:
            table, units = in_units(table, units, ROLE), {**units_of(table), **units}
        schema, kept, process = describe(table, inputs, outputs, configuration, process, ranges, units)
        settings = options_for(method, options or {})
        sampler = None if base is None else solvers.Sampler.of(base, base_runs, schema, kept, ranges)
        family = cls(schema, method, process, kept, settings, uncertainty, sampler)
        if base is None or not schema.configuration:  # otherwise the base waits for the new configuration
            family._lesson({}, workers, progress, reuse)
        return family

    @property
    def inputs(self) -> list[str]:
        return [variable.name for variable in self.schema.inputs]

    @property
    def outputs(self) -> list[str]:
        return [output.name for output in self.schema.outputs]

    @property
    def configuration(self) -> list[str]:
        return [variable.name for variable in self.schema.configuration]

    @property
    def existing(self) -> pd.DataFrame:
        """A copy of the table of existing processes, with their names as text in the column `self.process`."""
        return self._existing.assign(**{self.process: labels(column(self._existing, self.process, ROLE))})

    @property
    def processes(self) -> list[str]:
        return [relative.name for relative in self._relatives]

    def without(self, process: str) -> "Family":
        """The family with one process held back, over the same ranges."""
        if process not in self.processes:
            raise SettingError(f"There is no process {process!r}. {did_you_mean(process, self.processes)}")
        table = self.existing
        return replace(self, _existing=table[table[self.process] != process], _lessons={})

    def only(self, output: str) -> "Family":
        """The family with one of its outputs, which is not fitted again."""
        if output not in self.outputs:
            raise SettingError(f"There is no output {output!r}. {did_you_mean(output, self.outputs)}")
        k, stated = self.outputs.index(output), {output: self._uncertainty.get(output, np.nan)}
        schema = replace(self.schema, outputs=self.schema.outputs[k : k + 1])
        one = replace(self, schema=schema, _uncertainty=stated, _lessons={})
        if self._solver is None and (lesson := self._lessons.get(())):
            one._lessons[()] = _Lesson([lesson.bases[k]], Coverage.of(one._relatives), digest(one._relatives))
        return one

    def alone(self) -> "Family":
        """A family over the same ranges whose models ignore the relatives, to show what migration gains."""
        return replace(self, method="bayesian", _options=options_for("bayesian", {"relatives": False}), _lessons={})

    def migrate(
        self,
        runs: Table | None = None,
        configuration: Mapping[str, Any] | None = None,
        *,
        uncertainty: Uncertainty | None = None,
        workers: int | None = None,
        progress: Progress | None = None,
    ) -> Model:
        """Model the new process.

        Args:
            runs: Its runs so far, which may be none. A run may lack some outputs; one that lacks all is pending.
            configuration: Its configuration. What is not given is read from `runs`, or else taken as unknown.
            uncertainty: By output, the runs' known standard uncertainty: a number, "1%" or a column's name.
        """
        table = pd.DataFrame() if runs is None else self.schema.frame(runs, "runs")
        if len(table) > MOST_RUNS:
            raise DataError(f"There are {len(table):,} runs, and the limit is {MOST_RUNS:,}. Average or thin them.")
        table = self._with_all_columns(table)
        if (schema := self.schema.with_levels_of(table, "runs")) is not self.schema:
            wider = replace(self, schema=schema, _lessons={})
            return wider.migrate(table, configuration, uncertainty=uncertainty, workers=workers, progress=progress)
        settings = by_name(configuration, "configuration")
        unstated = [v for v in schema.configuration if v.name not in settings and v.name in table.columns]
        settings |= configuration_in(table, unstated)
        position = schema.encode_configuration(settings)
        measured = Measurements.of(table, schema, by_name(uncertainty, "uncertainty"), "runs")
        if len(done := np.flatnonzero(~np.isnan(measured.y).all(axis=1))) < len(table):
            table, measured = table.iloc[done], measured.take(done)
        if np.isnan(measured.x).any():
            schema.encode(table, "runs")  # raises, naming the empty cell
        lesson = self._lesson(settings, workers, progress)
        jobs = [(base, measured.runs(k), position) for k, base in enumerate(lesson.bases)]
        return Model.assemble(
            schema=schema,
            method=self.method,
            options=options_text(self._options),
            configuration=settings,
            labels=table.index,
            measured=measured,
            surrogates=tuple(run_all(_migrate, jobs, workers, progress)),
            envelope=lesson.coverage.envelope(measured, position),
            existing_hash=lesson.digest,
            revision=revision(self.method),
        )

    def __repr__(self) -> str:
        return f"Family({self.method}, processes={self.processes}, inputs={self.inputs}, outputs={self.outputs})"

    @cached_property
    def _relatives(self) -> list[Relative]:
        return split(self._existing, self.schema, self.process, self._uncertainty)

    def _lesson(
        self,
        configuration: Mapping[str, Any],
        workers: int | None,
        progress: Progress | None,
        reuse: Model | None = None,
    ) -> "_Lesson":
        """The fitted bases. Only a solver makes them depend on the new process's configuration."""
        key = tuple(sorted(configuration.items())) if self._solver else ()
        if key not in self._lessons:
            relatives = self._relatives + ([self._solved(self._solver, configuration)] if self._solver else [])
            hashed = digest(relatives)
            bases = self._bases_of(reuse, hashed) if reuse else []
            if len(bases) < len(self.outputs):
                jobs = [
                    (_sources(relatives, k, name), self.schema.categorical, self._options)
                    for k, name in enumerate(self.outputs)
                ]
                bases = run_all(method_named(self.method).fit, jobs, workers, progress)
            self._lessons[key] = _Lesson(bases, Coverage.of(relatives), hashed)
        return self._lessons[key]

    def _bases_of(self, model: Model, existing_hash: str) -> list[Base]:
        ours = revision(self.method), options_text(self._options), self.schema, existing_hash
        if ours != (model.revision, model.options, model.schema, model.existing_hash):
            return []
        return [base for surrogate in model.surrogates if (base := surrogate.lesson())]

    def _solved(self, solver: solvers.Sampler, configuration: Mapping[str, Any]) -> Relative:
        if missing := [name for name in self.configuration if pd.isna(configuration.get(name))]:
            raise SettingError(f"The base function needs the new process's {missing[0]!r}. Give it in `configuration`.")
        measured = Measurements.of(solver.tabulate(self.schema, configuration), self.schema, {}, solvers.ROLE)
        return Relative(solvers.NAME, measured, self.schema.encode_configuration(configuration))

    def _with_all_columns(self, runs: pd.DataFrame) -> pd.DataFrame:
        """No runs need no columns, and an output that was never measured needs none, unless it looks mistyped."""
        absent = [name for name in self.outputs if name not in runs.columns]
        if not len(runs):
            absent += [name for name in self.inputs if name not in runs.columns]
        elif absent:
            spelled = {str(name).strip().casefold() for name in runs.columns.difference(self.inputs + self.outputs)}
            for name in absent:
                if absent == self.outputs or name.casefold() in spelled:
                    column(runs, name, "runs")  # raises, offering the nearest name
        return with_columns(runs, dict.fromkeys(absent, np.nan)) if absent else runs


@dataclass(frozen=True, eq=False)
class _Lesson:
    bases: list[Base]  # one for each output
    coverage: Coverage
    digest: str


def _sources(relatives: list[Relative], output: int, name: str) -> tuple[Source, ...]:
    sources = (Source(each.name, each.measured.runs(output), each.configuration) for each in relatives)
    if not (usable := tuple(source for source in sources if len(source.runs.y))):
        raise DataError(f"Column {name!r} of the {ROLE} is empty. Leave it out of the outputs.")
    return usable


def _migrate(base: Base, runs: Runs, configuration: Array) -> Surrogate:
    return base.migrate(runs, configuration)
