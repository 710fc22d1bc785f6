"""All that the Bayesian method keeps of the existing processes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from similitude.arrays import Array, Indices, Mask
from similitude.methods.bayesian.draws import share
from similitude.methods.bayesian.kernel import Bend, affine, evening
from similitude.methods.bayesian.pool import Pool, Stack
from similitude.methods.bayesian.pooling import fit_pools
from similitude.methods.bayesian.strays import side_of_relatives
from similitude.methods.interface import Runs, Source

NARROW = 1.15  # within this ratio, an output's logarithm is no different from the output


@dataclass(frozen=True, eq=False)
class Relatives:
    names: tuple[str, ...]
    configurations: Array  # (K, c)
    box: Array  # (2, d) the middle and the width of their inputs
    evening: Array  # (d,) the bend that spreads skewed inputs evenly
    movable: Mask  # (d,) the inputs that are numbers, and vary
    sign: float  # of the output, or 0 if it takes both
    side: float  # as `sign`, but for a few strays; the logarithmic scale drops it
    magnitudes: Array  # (2,) its least and its greatest
    pools: tuple[Pool, ...]  # the plain one first

    @classmethod
    def fit(cls, sources: tuple[Source, ...], categorical: Mask, sketch: bool) -> "Relatives":
        """A sketch pools only enough rows to tell the output's size."""
        parts = [distinct(source.runs)[0] for source in sources]
        runs, owners = stacked_rows(parts)
        x, y, sd = runs.x, runs.y, runs.sd
        varies = np.ptp(x, axis=0) > 1e-9
        box = np.array([(x.min(axis=0) + x.max(axis=0)) / 2, np.where(varies, np.ptp(x, axis=0), 1.0)])
        x = (x - box[0]) / box[1]
        amount = evening(x) * ~categorical
        side, extremes = side_of_relatives([runs.y for runs in parts]), np.array([np.abs(y).min(), np.abs(y).max()])
        scales = [0.0, side] if side and extremes[1] > NARROW * extremes[0] else [0.0]
        rows = share(np.bincount(owners), max(40, 6 * len(sources)) if sketch else len(y))
        pools = fit_pools(Runs(Bend(amount)(x)[0], y, sd).take(rows), owners[rows], ~categorical & (not sketch), scales)
        names, configurations = tuple(s.name for s in sources), np.array([s.configuration for s in sources])
        return cls(names, configurations, box, amount, varies & ~categorical, sign_of(y), side, extremes, pools)

    def even(self, x: Array) -> Array:
        """From the caller's unit box to the pools' inputs."""
        return self._bend((x - self.box[0]) / self.box[1])[0]

    def reaches_zero(self, y: Array) -> bool:
        """Whether a reading of exactly zero has been seen, in the relatives or among the new readings `y`."""
        return not (self.magnitudes[0] and y.all())

    def curves(self, x: Array) -> dict[str, Array]:
        """Each relative's fitted curve, in the pool that fits them best."""
        pool = max(self.pools, key=lambda each: each.evidence)
        stack, (factors, addends) = Stack(pool.expansion), affine(pool.moves)
        if pool.moves.any():
            moved = (
                stack.bend(self.even(x) * factor + addend)[0] for factor, addend in zip(factors, addends, strict=True)
            )
            curves = np.array([stack.at(v)[0][0, :, k] for k, v in enumerate(moved)])
        else:
            curves = stack.at(stack.bend(self.even(x))[0])[0][0].T[: len(self.names)]
        plain = self.side * np.exp(curves.clip(-300, 300)) if pool.logarithmic else curves
        return dict(zip(self.names, plain, strict=True))

    @cached_property
    def _bend(self) -> Bend:
        return Bend(self.evening)


def stacked_rows(parts: list[Runs]) -> tuple[Runs, Indices]:
    """The processes' rows one after another, and the process of each. A missing input is placed at the others' mean."""
    x, y, sd = (np.concatenate([getattr(runs, name) for runs in parts]) for name in ("x", "y", "sd"))
    gaps = np.isnan(x)
    x = np.where(gaps, np.nansum(x, axis=0) / np.maximum((~gaps).sum(axis=0), 1), x)
    return Runs(x, y, sd), np.repeat(np.arange(len(parts)), [len(runs.y) for runs in parts])


def distinct(runs: Runs) -> tuple[Runs, Indices]:
    """Sorted runs without copies, and each one's place among those. A copy is no proof that a rig is free of noise."""
    fresh = np.ones(len(runs.y), dtype=bool)
    fresh[1:] = (runs.y[1:] != runs.y[:-1]) | (np.abs(runs.x[1:] - runs.x[:-1]) > 0).any(axis=1)
    return runs.take(np.flatnonzero(fresh)), np.cumsum(fresh) - 1


def sign_of(y: Array) -> float:
    """1 if nothing is negative and something is positive, -1 for the reverse, else 0."""
    return float((y > 0).any()) - float((y < 0).any())
