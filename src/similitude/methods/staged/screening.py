"""Set aside runs that the others flatly contradict, such as a mistyped one."""

import numpy as np

from similitude.arrays import Mask
from similitude.methods.interface import Runs
from similitude.methods.staged.base_model import BaseModel
from similitude.methods.staged.intervals import Spread
from similitude.methods.staged.migration import Migration, migrate
from similitude.methods.staged.options import Options

FEWEST_WITNESSES = 4
MOST_SUSPECTS = 5
LEAST_MISS = 0.3  # in spreads of the output
DEVIATIONS = 8.0


def migrate_sound_runs(base: BaseModel, runs: Runs, options: Options) -> tuple[Migration, Migration, Mask]:
    """The amendment and re-amendment models, and the runs that they leave out."""
    suspect = np.zeros(len(runs.y), dtype=bool)
    overall, local = migrate(base, runs, options)
    for _ in range(min(len(runs.y) - FEWEST_WITNESSES, 1 + len(runs.y) // 10, MOST_SUSPECTS)):
        miss, variance = local.left_out(select(runs, ~suspect))
        worst = int((miss**2 / variance).round(6).argmax())
        if abs(miss[worst]) < LEAST_MISS:
            break
        row = np.flatnonzero(~suspect)[worst]
        accused = (runs.x == runs.x[row]).all(axis=1) & (runs.y == runs.y[row])  # an exact copy is no witness
        witnesses = select(runs, ~suspect & ~accused)
        if len(witnesses.y) < FEWEST_WITNESSES:
            break
        without = migrate(base, witnesses, options)
        if not _contradicts(without[1], witnesses, select(runs, accused)):
            break
        (overall, local), suspect = without, suspect | accused
    return overall, local, suspect


def select(runs: Runs, rows: Mask) -> Runs:
    return Runs(runs.x[rows], runs.y[rows], runs.sd[rows])


def _contradicts(fit: Migration, witnesses: Runs, run: Runs) -> bool:
    value, variance = Spread.of(fit, witnesses, *fit.left_out(witnesses)).variance(run.x, noise=True)
    scale = fit.amendment.new
    variance += np.nan_to_num(run.sd * scale.slope(run.y)) ** 2
    return bool(np.abs(scale.apply(run.y) - value)[0] > max(DEVIATIONS * np.sqrt(variance[0]), LEAST_MISS))
