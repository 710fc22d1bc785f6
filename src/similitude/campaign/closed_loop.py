"""Plan, run, refit and verify a simulation, until the tolerance or the budget is reached."""

from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from similitude.campaign import accuracy
from similitude.campaign.accuracy import Tolerances, count_of
from similitude.campaign.arguments import check_family
from similitude.campaign.command import Command
from similitude.campaign.execution import Result, Runner, Simulation
from similitude.campaign.journal import History, Journal, Ledger
from similitude.campaign.planning import LARGEST_BATCH, NothingLeft, plan, plan_verification
from similitude.campaign.space import Space, space_of
from similitude.campaign.stopping import Advice, Standing, advise
from similitude.campaign.verification import Verification, seen, verify_within
from similitude.columns import Table, Uncertainty
from similitude.errors import DataError, SettingError
from similitude.family import MOST_RUNS, Family
from similitude.model import Model
from similitude.schema import as_given

FIRST_CHECKS, FURTHER_CHECKS, MOST_CHECKS = 5, 3, 14  # verification runs
FAILURES_IN_A_ROW = 6
FAIR_TRY = 12  # runs, before which a forecast with no end says little
_AFTER_A_FAULT = (
    "Check the simulation. If the fault was its own, delete the journal, or in a study those runs' files under "
    "runs/NNN.results/, or else later plans will keep away from their settings."
)
_AFTER_SUSPECTS = (
    "If they are wrong, set their status to 'failed', on their sheets or in the journal. If they are right, the model "
    "misses a sharp feature there: add runs close to them. Then start the loop again."
)

Ending = Literal["verified", "budget", "exhausted", "failing", "unbounded", "suspects"]
Observer = Callable[[int, dict[str, Any], Result], None]
"""Called after each run is saved, with the budget spent so far, the run's setting and its result."""


@dataclass(frozen=True, eq=False)
class Outcome:
    ending: Ending
    model: Model
    advice: Advice
    verification: Verification | None  # of this model
    spent: int
    failed: pd.DataFrame

    @property
    def verified(self) -> bool:
        return self.ending == "verified"

    def __str__(self) -> str:
        runs = count_of(self.spent, "run") + (f", of which {len(self.failed)} failed" if len(self.failed) else "")
        headline = {
            "verified": f"The tolerance is met and verified, after {runs}.",
            "budget": f"The budget is spent, after {runs}, and the model is not verified.",
            "exhausted": f"No allowed setting is left, after {runs}, and the model is not verified.",
            "failing": f"Stopped after {runs}, because the last {FAILURES_IN_A_ROW} all failed. {_AFTER_A_FAULT}",
            "unbounded": f"Stopped after {runs}, since more will not help. Change the tolerance, and start it again.",
            "suspects": f"Stopped after {runs}, since repeats do not clear the suspect runs. {_AFTER_SUSPECTS}",
        }[self.ending]
        standings = [*self.advice.outputs.values()] if self.ending != "failing" else []
        checked = self.verification and self.ending not in ("unbounded", "suspects")
        return "\n".join(map(str, [headline, *([self.verification] if checked else standings)]))


def loop(
    family: Family,
    simulation: Simulation,
    tolerance: Tolerances,
    *,
    budget: int,
    journal: str | PathLike[str],
    configuration: Mapping[str, Any] | None = None,
    runs: Table | None = None,
    space: Space | None = None,
    batch: int = 1,
    executor: Executor | None = None,
    timeout: float | None = None,
    uncertainty: Uncertainty | None = None,
    observer: Observer | None = None,
) -> Outcome:
    """Run a simulation until its model is verified or the budget is spent. Call it again to resume.

    Args:
        simulation: A function from a dict of inputs and configuration to the outputs by name, or a `Command`.
        budget: The most runs that the journal may hold, counting failed ones and those for verification.
        journal: The JSON file that each run is saved to as it finishes.
        runs: Earlier runs of the new process. They do not count against the budget.
        batch: How many runs are planned together and run at once.
        executor: Where they run. For Dask, give `client.get_executor()`. The default is one by one, in this thread.
        timeout: Seconds after which a run counts as failed.
    """
    check_family(family)
    if not isinstance(journal, str | PathLike) or Path(journal).is_dir():
        raise SettingError(f"The journal is {journal!r}. Name a file for the runs, such as 'loop.json'.")
    earlier = pd.DataFrame() if runs is None else family.schema.frame(runs, "runs")
    start = family.migrate(earlier, configuration, uncertainty=uncertainty)

    def fit(table: pd.DataFrame) -> Model:
        return family.migrate(table, start.configuration, uncertainty=uncertainty)

    steps = Loop(start, Journal(Path(journal), start, earlier), fit, tolerance, space_of(space), budget, batch)
    return steps.run(simulation, executor, timeout, observer)


@dataclass(frozen=True, eq=False)
class Loop:
    """Every decision follows from the ledger alone, so a resumed loop does what an unbroken one would have."""

    start: Model  # any of the new process, to check names against before anything is written
    ledger: Ledger
    fit: Callable[[pd.DataFrame], Model]
    tolerance: Tolerances
    space: Space
    budget: int
    batch: int

    def __post_init__(self) -> None:
        for name, count, most in (("budget", self.budget, MOST_RUNS), ("batch", self.batch, LARGEST_BATCH)):
            if not isinstance(count, int | np.integer) or not 1 <= count <= most:
                raise SettingError(f"The {name} is {count!r}. Give a whole number of runs from 1 to {most:,}.")

    def run(
        self, simulation: Simulation, executor: Executor | None, timeout: float | None, observer: Observer | None
    ) -> Outcome:
        accuracy.by_output(self.tolerance, self.start.schema)
        _check(simulation, executor, timeout, [*self.start.inputs, *self.start.configuration])
        runner = Runner(simulation, tuple(self.start.outputs), tuple(self.space.expected), timeout)
        with self.ledger.claim():
            return self._go(runner, executor, observer)

    def _go(self, runner: Runner, executor: Executor | None, observer: Observer | None) -> Outcome:
        history = self.ledger.history()
        model = self.fit(history.runs)
        failures = 0
        while True:
            if len(due := history.pending.head(max(self.budget - history.spent, 0))):
                table = as_given(model.schema, due[model.inputs].assign(**model.configuration))
                settings = [{str(name): value for name, value in row.items()} for row in table.to_dict("records")]
                failures += len(due)
                with closing(runner.run_batch(settings, executor, self.batch)) as results:
                    for done, (place, result) in enumerate(results, 1):
                        self.ledger.record(due.index[place], result)
                        if result.values:  # runs that time out finish last, so the order within a batch says nothing
                            failures = 0
                        if observer:
                            observer(history.spent + done, settings[place], result)
                history = self.ledger.history()
                model = self.fit(history.runs)
                self._check_results(model)
            if outcome := self._decide(history, model, failing=failures >= FAILURES_IN_A_ROW):
                return outcome
            history = self.ledger.history()

    def _check_results(self, model: Model) -> None:
        """A misspelt output would otherwise use up the whole budget."""
        runs, wanted = model.runs, accuracy.by_output(self.tolerance, model.schema)
        if len(runs) >= FAILURES_IN_A_ROW and (absent := [name for name in wanted if runs[name].isna().all()]):
            raise DataError(
                f"None of {len(runs)} runs gave a number for {absent[0]!r}. They are saved: make the simulation give "
                "it under that name, or drop its tolerance, and start the loop again."
            )

    def _decide(self, history: History, model: Model, *, failing: bool) -> Outcome | None:
        """End the loop, or enter its next runs in the ledger."""
        region = self.space.survey(model, failed := history.failed)
        advice = advise(model, self.tolerance, region.points)
        checks = history.verification[~seen(model, history.verification)]
        verdict = verify_within(model, checks, self.tolerance, region) if len(checks) else None
        left = self.budget - history.spent

        def end(ending: Ending) -> Outcome:
            return Outcome(ending, model, advice, verdict, history.spent, failed)

        if advice.done and verdict and verdict.verdict == "pass":
            return end("verified")
        if any(each.unbounded or self._is_lost_to_zero(model, each, left) for each in advice.outputs.values()):
            return end("unbounded")
        if failing or left <= 0:
            return end("failing" if failing else "budget")
        undecided = not verdict or (verdict.verdict != "fail" and len(history.verification) < MOST_CHECKS)
        try:
            if advice.done and undecided:
                count = min(left, FURTHER_CHECKS if verdict else FIRST_CHECKS)
                # A crash harms no simulation, and the model is least tried where the plans feared one.
                sheet = plan_verification(
                    model, count, self.space, pending=history.verification, failed=failed, repeats=False, cautious=False
                )
                self.ledger.add(sheet, model, "verify")
                return None
            if len(history.verification):
                self.ledger.release()
                model, verdict = self.fit(self.ledger.history().runs), None
                advice = advise(model, self.tolerance, region.points)
            count = min(left, self.batch)
            if advice.done or any(each.state not in ("done", "check suspects") for each in advice.outputs.values()):
                sheet = plan(model, count, self.space, failed=failed, tolerance=self.tolerance, repeats=False)
            elif not len(sheet := self._to_repeat(model, advice, failed).head(count)):
                return end("suspects")
        except NothingLeft:
            return end("exhausted")
        self.ledger.add(sheet, model, "fit")
        return None

    def _is_lost_to_zero(self, model: Model, standing: Standing, left: int) -> bool:
        """A share of a reading that changes sign is met only by a model that is nearly exact. It gets a fair try."""
        readings, tried = model.runs[standing.output], standing.runs >= FAIR_TRY and 2 * left <= self.budget
        return tried and standing.crosses_zero and standing.likely_runs is None and readings.min() < 0 < readings.max()

    def _to_repeat(self, model: Model, advice: Advice, failed: pd.DataFrame) -> pd.DataFrame:
        """The allowed settings of suspect runs that were tried only once. No run elsewhere would clear them."""
        runs, settable = model.runs, [name for name in model.inputs if name not in self.space.expected]
        twice = pd.concat([runs[settable], failed[settable]]).duplicated(keep=False).to_numpy()[: len(runs)]
        rows = [row for each in advice.outputs.values() if each.state == "check suspects" for row in each.suspects]
        allowed = self.space.contains(model.schema, runs, model.configuration)
        return as_given(model.schema, runs.loc[runs.index.isin(rows) & ~twice & allowed, model.inputs])


def _check(simulation: Simulation, executor: Executor | None, timeout: float | None, names: list[str]) -> None:
    if not callable(simulation):
        raise SettingError("The simulation must be a function, or a program given as Command([program, ...]).")
    if isinstance(simulation, Command):
        simulation.check(names)
    if executor is not None and not isinstance(executor, Executor):
        raise SettingError("The executor must be a concurrent.futures.Executor. For Dask, give client.get_executor().")
    if timeout is not None and not (isinstance(timeout, Real) and 0 < timeout < np.inf):
        raise SettingError(f"The timeout is {timeout!r}. Give a number of seconds above zero.")
