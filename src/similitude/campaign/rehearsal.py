"""Let each existing process play the new one, to learn how many runs a tolerance is likely to take."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from similitude.arrays import Array
from similitude.campaign import accuracy
from similitude.campaign.accuracy import Tolerances, count_of
from similitude.campaign.arguments import check_family
from similitude.campaign.space import Space, space_of
from similitude.columns import numbers, with_columns
from similitude.errors import DataError, SettingError
from similitude.family import Family
from similitude.parallel import Progress, run_all
from similitude.relatives import ROLE
from similitude.schema import Schema
from similitude.tolerance import Tolerance

MOST_PLAYERS = 12
MOST_ROWS = 400  # of a process, to choose runs from and to test on
MOST_RUNS = 500
FEWEST_SETTINGS = 4
BOUGHT = 2 / 3  # of a process's settings, at most; the rest test the model
CONFIDENCE = 0.95  # of each end of the range
USUAL_SCATTER = 0.6  # of the logarithm of the error, between processes
USUAL_WEIGHT = 2  # the usual scatter counts as this many processes


@dataclass(frozen=True, eq=False)
class Trial:
    """One process as the new one: how its other rows were missed after each number of runs."""

    process: str
    migrated: bool
    runs: tuple[int, ...]
    readings: Array  # (rows, outputs)
    errors: Array  # (len(runs), rows, outputs) NaN for the rows that had been bought


@dataclass(frozen=True)
class Need:
    """How many runs bring the error within a tolerance. None stands for more than were rehearsed."""

    low: int | None
    likely: int | None
    high: int | None
    rehearsed: int

    def __str__(self) -> str:
        beyond = f"more than {self.rehearsed}"
        if self.low is None:
            return f"{beyond} runs"
        if self.low == self.high:
            return f"about {count_of(self.low, 'run')}"
        high, likely = (beyond if count is None else count for count in (self.high, self.likely))
        return f"{self.low} to {high} runs, most likely {likely}"


@dataclass(frozen=True, eq=False, repr=False)
class Rehearsal:
    """What happened when each existing process played the new one. Made by `rehearse`."""

    schema: Schema
    trials: tuple[Trial, ...]
    notes: tuple[str, ...]  # what could not be rehearsed, and why

    @property
    def migrated(self) -> bool:
        """Whether migration was rehearsed, which takes two processes, or one and a base."""
        return any(trial.migrated for trial in self.trials)

    def errors(self, output: str, tolerance: Tolerances | None = None, *, migrated: bool = True) -> pd.DataFrame:
        """A row for each number of runs and a column for each process, with NaN where its rows ran out.

        The errors are shares of the tolerance, or without one, RMS errors over the output's standard deviation.
        """
        accuracy.by_output({output: 1}, self.schema)  # raises if there is no such output
        allowed = accuracy.by_output(tolerance, self.schema, required=False).get(output)
        k = [each.name for each in self.schema.outputs].index(output)
        curves = {
            trial.process: pd.Series(_scores(trial, k, allowed), index=trial.runs)
            for trial in self.trials
            if trial.migrated == migrated and not np.isnan(trial.errors[:, :, k]).all()
        }
        return pd.DataFrame(curves).sort_index().rename_axis(index="runs", columns="process")

    def runs_needed(self, tolerance: Tolerances, *, migrated: bool = True) -> dict[str, Need]:
        """By output: the range of runs within which a further process should come within the tolerance."""
        if migrated and not self.migrated:
            raise SettingError("Migration was not rehearsed, which takes two processes. Ask with migrated=False.")
        curves = {
            name: self.errors(name, {name: allowed}, migrated=migrated)
            for name, allowed in accuracy.by_output(tolerance, self.schema).items()
        }
        return {name: _need(table) for name, table in curves.items() if not table.empty}

    def reaches_zero(self, output: str) -> bool:
        """Whether a process reads zero or changes sign, so that an error in per cent of reading may have no bound."""
        k = [each.name for each in self.schema.outputs].index(output)
        return any((trial.readings[:, k] <= 0).any() and (trial.readings[:, k] >= 0).any() for trial in self.trials)

    def __repr__(self) -> str:
        return f"Rehearsal(processes={list(dict.fromkeys(trial.process for trial in self.trials))})"


def rehearse(
    family: Family,
    most_runs: int = 30,
    space: Space | None = None,
    *,
    compare: bool = True,
    workers: int | None = None,
    progress: Progress | None = None,
) -> Rehearsal:
    """Each process buys its own rows as `suggest` ranks them, with and without the others, and is tested on the rest.

    Args:
        most_runs: Where each rehearsal ends, if the process has the rows.
        space: Only the rows within its ranges and limits take part.
        compare: Whether to rehearse without migration too.
        workers: Processes to work in, as joblib's `n_jobs`.
        progress: Called with the number of trials done and their total.
    """
    check_family(family)
    if not isinstance(most_runs, int | np.integer) or not 1 <= most_runs <= MOST_RUNS:
        raise SettingError(f"Cannot rehearse {most_runs!r} runs. Give a whole number from 1 to {MOST_RUNS}.")
    players, notes = _cast(family, space_of(space))
    ways = [True, False] if compare else [True]
    if len(family.processes) == 1 and not _has_base(family, players):
        ways = [False]
        notes.append(
            "With one existing process there is none to migrate from, so it was rehearsed on its own runs alone. "
            "A new process that resembles it will usually need fewer runs than that."
        )
    jobs = [(family, name, *player, migrated, most_runs) for name, player in players.items() for migrated in ways]
    results = run_all(_play, jobs, workers, progress)
    trials = tuple(result for result in results if isinstance(result, Trial))
    return Rehearsal(family.schema, trials, (*notes, *(result for result in results if isinstance(result, str))))


def _has_base(family: Family, players: dict[str, tuple[pd.DataFrame, dict[str, Any]]]) -> bool:
    """Whether a function is left to migrate from, once the only process is held back."""
    [(name, (_, configuration))] = players.items()
    try:
        family.without(name).migrate(None, configuration, workers=1)
    except DataError:
        return False
    return True


def _cast(family: Family, space: Space) -> tuple[dict[str, tuple[pd.DataFrame, dict[str, Any]]], list[str]]:
    """The rows and configuration of each process that can play, and notes on those that cannot."""
    players, notes = {}, []
    for name, table in family.existing.groupby(family.process):
        known = {column: table[column].dropna().sort_values() for column in family.configuration}
        configuration = {column: values.iloc[len(values) // 2] for column, values in known.items() if len(values)}
        rows = _usable_rows(family, table, space, configuration)
        if rows[family.inputs].drop_duplicates().shape[0] < FEWEST_SETTINGS:
            notes.append(f"{name} did not play: it has under {FEWEST_SETTINGS} settings in the ranges and limits.")
        else:
            players[str(name)] = rows, configuration
    if not players:
        raise DataError(
            f"No existing process has {FEWEST_SETTINGS} settings with every input, within the ranges and limits, "
            "so there is nothing to rehearse. Plan a few runs and let `fit` judge them."
        )
    if len(players) > MOST_PLAYERS:
        notes.append(f"An even sample of {MOST_PLAYERS} of the {len(players)} processes played the new one.")
        names = np.array(list(players))[np.linspace(0, len(players) - 1, MOST_PLAYERS).round().astype(int)]
        players = {str(name): players[name] for name in names}
    return players, notes


def _usable_rows(family: Family, table: pd.DataFrame, space: Space, configuration: dict[str, Any]) -> pd.DataFrame:
    """In an order that depends on their values alone."""
    rows = with_columns(table[family.inputs], {name: numbers(table, name, ROLE) for name in family.outputs})
    rows = rows.dropna(subset=family.inputs).dropna(subset=family.outputs, how="all")
    rows = rows[space.contains(family.schema, rows, configuration)]
    rows = rows.iloc[np.lexsort((*rows[family.outputs].to_numpy().T, *family.schema.encode(rows, ROLE).T))]
    return (rows.sample(MOST_ROWS, random_state=0) if len(rows) > MOST_ROWS else rows).reset_index(drop=True)


def _play(
    family: Family, process: str, rows: pd.DataFrame, configuration: dict[str, Any], migrated: bool, most_runs: int
) -> Trial | str:
    """The trial, or why there is none."""
    setting = rows.groupby(family.inputs, observed=True).ngroup()
    pool, readings = rows[~setting.duplicated()], rows[family.outputs].to_numpy()
    teacher = family.without(process) if migrated else family.alone()
    try:
        model = teacher.migrate(None, configuration, workers=1)
    except DataError as error:
        return f"{process} did not play, because the others cannot do without it: {error}"
    counts = _counts(min(most_runs, int(BOUGHT * len(pool))))[0 if migrated else 1 :]  # alone, no runs make no model
    bought: list[int] = []
    errors = np.empty((len(counts), *readings.shape))
    for k, count in enumerate(counts):
        if count:
            bought += list(model.suggest(count - len(bought), pool.drop(index=bought), region=pool).index)
            model = teacher.migrate(rows.loc[bought], configuration, workers=1)
        errors[k] = model.predict(rows)[family.outputs].to_numpy() - readings
        errors[k, setting.isin(setting[bought])] = np.nan  # repeats of a bought setting would flatter the model
    return Trial(process, migrated, counts, readings, errors)


def _counts(most: int) -> tuple[int, ...]:
    """0, 1, 2, 3, 4, 6, 8, 11, 15, 21, ... up to `most`: each about 1.4 times the last."""
    counts = [0]
    while counts[-1] < most:
        counts.append(min(most, max(counts[-1] + 1, round(1.41 * counts[-1]))))
    return tuple(counts)


def _scores(trial: Trial, output: int, tolerance: Tolerance | None) -> list[float]:
    readings = trial.readings[:, output]
    tolerance = tolerance or Tolerance(float(np.nanstd(readings)) or 1.0, "absolute")
    return [tolerance.score(errors, readings) for errors in trial.errors[:, :, output]]


def typical(errors: pd.DataFrame) -> "pd.Series[float]":
    """The geometric mean over the processes. One whose rows ran out keeps its last error."""
    means = pd.Series(np.exp(_logarithms(errors).mean(axis=1)), index=errors.index)
    return means.mask(errors.ffill().max(axis=1) == np.inf, np.inf)


def _logarithms(errors: pd.DataFrame) -> Array:
    """(counts, processes) Between two of its own counts, a process's error is interpolated."""
    columns = [errors[name].dropna().clip(1e-6, 1e6) for name in errors.columns]
    return np.column_stack([np.interp(errors.index, curve.index, np.log(curve)) for curve in columns])


def _need(errors: pd.DataFrame) -> Need:
    """Where the prediction interval of a further process's log error, mean ± t s √(1 + 1/k), crosses the tolerance."""
    from scipy.special import stdtrit

    logs = _logarithms(errors)
    players, centre = logs.shape[1], logs.mean(axis=1)
    freedom = players - 1 + USUAL_WEIGHT
    scatter = np.sqrt((((logs - centre[:, None]) ** 2).sum(axis=1) + USUAL_WEIGHT * USUAL_SCATTER**2) / freedom)
    reach = stdtrit(freedom + USUAL_WEIGHT, CONFIDENCE) * scatter * np.sqrt(1 + 1 / players)
    counts = np.arange(errors.index[0], errors.index[-1] + 1)
    # The interval has no meaning around an error without bound, so no range starts before the first that has one.
    start = min(errors.index[typical(errors) < np.inf], default=np.inf)

    def crossing(curve: Array) -> int | None:
        """The count from which the curve stays within the tolerance."""
        over = np.interp(counts, errors.index, curve) > 0
        over |= counts < start
        return None if over[-1] else int(counts[over].max(initial=counts[0] - 1)) + 1

    return Need(crossing(centre - reach), crossing(centre), crossing(centre + reach), int(counts[-1]))
