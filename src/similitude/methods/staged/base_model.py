"""The base model, §3.1: what the existing processes say of the new one before it has been run."""

from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from similitude.arrays import Array, Mask
from similitude.methods.interface import Runs, Source
from similitude.methods.staged.committee import Committee, bag, skew
from similitude.methods.staged.options import Options

FEWEST_NETWORKS = 6  # for one process's own curve
MOST_SAMPLED = 192
BENDS = (0.0, 10.0, 30.0, 100.0, 300.0)
SKEWED = 1.0
REMOTE = 1.5  # from the middle of the existing configurations, in their range


@dataclass(frozen=True, eq=False)
class BaseModel:
    """A weighted mean of curves: one for each existing process, then the pooled networks if there are any.

    Every committee takes the d inputs, bent, followed by the c configuration values.
    """

    committees: tuple[Committee, ...]
    shares: Array  # (curves,) their weights in the base model
    names: tuple[str, ...]  # of the processes
    configurations: Array  # (processes, c), with the mean where unknown
    configuration: Array  # (c,) the new process's, likewise
    categorical: Mask  # (d,)
    bends: Array  # (d,) 0 for an input that is left as it is
    covered: Array  # (2, d) the lowest and highest of the existing inputs, bent
    blindness: Array  # (d,) the share of the processes that lack each input, or never varied it
    sample_x: Array  # (s, d) some of the existing rows, bent
    sample_y: Array  # (s,)
    lowest: float  # of the existing outputs

    @classmethod
    def fit(cls, sources: tuple[Source, ...], categorical: Mask, options: Options) -> "BaseModel":
        rng = np.random.default_rng(options.seed)
        drawn = [
            _rows(source.runs, quota, rng) for source, quota in zip(sources, _quotas(sources, options), strict=True)
        ]
        x = _filled(np.vstack([runs.x for runs in drawn]))
        bends = np.array([_bend_for(column) for column in x.T]) * (~categorical & options.logarithms)
        x, y = _bent(x, bends), np.concatenate([runs.y for runs in drawn])
        configurations = _filled(np.array([source.configuration for source in sources]))
        blocks = np.split(x, np.cumsum([len(runs.y) for runs in drawn])[:-1])
        processes = [
            replace(runs, x=_beside(block, configuration))
            for runs, block, configuration in zip(drawn, blocks, configurations, strict=True)
        ]
        each = min(max(-(-options.networks // len(sources)), FEWEST_NETWORKS), options.networks)
        committees = [bag([runs], each, options) for runs in processes]
        shares = np.full(len(sources), 1 / len(sources))
        if np.ptp(configurations, axis=0).any():  # else pooled networks could only learn the processes' mean
            placed = np.array([np.isfinite(source.configuration).all() for source in sources])
            if len(np.unique(configurations[placed], axis=0)) > 1:  # a guessed configuration would bend the trend
                processes = list(compress(processes, placed))
            committees.append(bag(processes, options.networks, options))
            shares = np.append(shares, 0)
        sample = np.sort(rng.permutation(len(y))[:MOST_SAMPLED])
        return cls(
            committees=tuple(committees),
            shares=shares,
            names=tuple(source.name for source in sources),
            configurations=configurations,
            configuration=configurations.mean(axis=0),
            categorical=categorical,
            bends=bends,
            covered=np.array([x.min(axis=0), x.max(axis=0)]),
            blindness=np.mean([np.ptp(block, axis=0) == 0 for block in blocks], axis=0),
            sample_x=x[sample],
            sample_y=y[sample],
            lowest=float(y.min()),
        )

    def at(self, configuration: Array) -> "BaseModel":
        """The base for this configuration: the pooled networks there, or the processes' mean if it is unknown."""
        count = len(self.names)
        if len(self.committees) == count or np.isnan(configuration).all():
            return replace(self, committees=self.committees[:count], shares=self.shares[:count])
        known = np.where(np.isnan(configuration), self.configuration, configuration)
        return replace(self, configuration=known, shares=np.eye(count + 1)[count])

    def as_fitted(self) -> "BaseModel | None":
        """The reverse of `at`, unless that dropped the pooled networks."""
        count = len(self.names)
        if len(self.committees) == count:
            return None if np.ptp(self.configurations, axis=0).any() else self
        shares = np.append(np.full(count, 1 / count), 0)
        return replace(self, configuration=self.configurations.mean(axis=0), shares=shares)

    def is_remote(self) -> bool:
        """Whether the pooled networks are asked far outside the configurations that they were trained on."""
        low, high = self.configurations.min(axis=0), self.configurations.max(axis=0)
        return bool(((low < high) & (np.abs(self.configuration - (low + high) / 2) > REMOTE * (high - low))).any())

    def bend(self, x: Array) -> Array:
        return _bent(x, self.bends)

    def placed(self, x: Array) -> Array:
        """(m, d + c) the networks' inputs for the new process at the bent points `x`."""
        return _beside(x, self.configuration)

    def curves(self, z: Array) -> Array:
        """(m, curves) at the networks' inputs `z`."""
        return np.column_stack([committee.value(z) for committee in self.committees])

    def kinship(self) -> Array:
        """(curves, processes) whose data each curve stands for. The pooled one counts for the nearest most."""
        nearness = 1 / (((self.configurations - self.configuration) ** 2).sum(axis=1) + 1e-6)
        return np.vstack([np.eye(len(self.names)), nearness / nearness.sum()])[: len(self.committees)]


def _quotas(sources: tuple[Source, ...], options: Options) -> list[int]:
    if options.pairs is None:
        return [len(source.runs.y) for source in sources]
    if not options.pairs_in_total:
        return [options.pairs] * len(sources)
    each, spare = divmod(options.pairs, len(sources))
    return [max(each + (k < spare), 1) for k in range(len(sources))]


def _rows(runs: Runs, count: int, rng: np.random.Generator) -> Runs:
    rows = np.sort(rng.permutation(len(runs.y))[:count])
    return Runs(runs.x[rows], runs.y[rows], runs.sd[rows])


def _filled(values: Array) -> Array:
    """With each gap at the mean of its column, or at mid-range if the column is empty."""
    known = ~np.isnan(values)
    means = np.where(known.any(axis=0), np.nansum(values, axis=0) / np.maximum(known.sum(axis=0), 1), 0.5)
    return np.where(known, values, means).round(12)


def _beside(x: Array, configuration: Array) -> Array:
    z = np.empty((len(x), x.shape[1] + len(configuration)))
    z[:, : x.shape[1]], z[:, x.shape[1] :] = x, configuration
    return z


def _bend_for(column: Array) -> float:
    """An input whose values crowd at its low end, as when it spans decades, is spread out nearly logarithmically."""
    if skew(column) < SKEWED or len(np.unique(column)) < 5:
        return 0.0
    return min(BENDS, key=lambda bend: abs(skew(_bent(column[:, None], np.array([bend])))))


def _bent(x: Array, bends: Array) -> Array:
    if not bends.any():
        return x
    return np.where(bends > 0, np.arcsinh(bends * x) / np.arcsinh(np.maximum(bends, 1)), x)
