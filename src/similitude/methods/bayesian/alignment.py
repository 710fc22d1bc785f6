"""Search for the shift and stretch of the inputs that lay the new runs over the shared curve."""

from functools import lru_cache

import numpy as np

from similitude.arrays import Array, Indices, Mask
from similitude.methods.bayesian.draws import normals
from similitude.methods.bayesian.kernel import affine, extent, gaussian, matern, squared_distances
from similitude.methods.bayesian.pool import Pool, stacked

STARTS, SCAN = 4, 6  # at random, and along the direction in which moves are likeliest
STEPS = 3
MOST_RUNS = 40
FREEDOM = 3.0  # of the Student prior on the move
SD = 0.08  # of a shift and of a log stretch, beyond what the relatives show
GAIN = 0.1  # the weight that holds the gain near 1
NEAR = 0.03  # a smaller move is left to the linearised terms


def alignments(pools: list[Pool], x: Array, z: Array, expected: Array, movable: Mask) -> tuple[Indices, Array, Array]:
    """For each pool, the move expected of the new process; then for the best pool, the one that its runs suggest.

    `z` is (pools, n). Returns each alignment's pool (J,), its move (J, 2, d) and its log odds (J,).
    """
    which, odds = np.arange(len(pools)), np.zeros(len(pools))
    homes = np.einsum("k,skcd->scd", expected, np.array([pool.moves for pool in pools]))
    if len(x) < 2:
        return which, homes, odds
    best = int(np.argmax([pool.evidence for pool in pools]))
    rows = np.linspace(0, len(x) - 1, min(len(x), MOST_RUNS)).astype(int)
    gap = _range_gap(pools[best], homes[best], x)
    root, starts = _prior(pools[best], *(tuple(each.ravel().tolist()) for each in (homes[best], gap, movable)))
    whitened = _Search(pools[best], x[rows], z[best, rows], homes[best], root).run(starts)
    step = (root @ whitened).reshape(2, -1)
    if [1, 0.09] @ step**2 @ pools[best].relevance < NEAR**2:
        return which, homes, odds
    luck = 1.4 + 1.7 / (len(x) - 1)  # a few runs fit some move by chance
    return np.append(which, best), np.array([*homes, homes[best] + step]), np.append(odds, -luck - _penalty(whitened))


def _penalty(whitened: Array) -> Array:
    return np.asarray(0.5 * _power(whitened) * np.log1p(np.vecdot(whitened, whitened) / FREEDOM))


def _power(whitened: Array) -> float:
    return float(FREEDOM + np.sqrt(2 * whitened.shape[-1]))


@lru_cache(maxsize=6)
def _prior(
    pool: Pool, home: tuple[float, ...], beyond: tuple[float, ...], movable: tuple[bool, ...]
) -> tuple[Array, Array]:
    """The Cholesky factor (2d, 2d) of the move's covariance, and whitened starts (starts, 2d).

    A new process may move as its relatives did, or so that its range lies over theirs, or a little in any way.
    The gap between the ranges is most often zero, so one prior serves many updates.
    """
    count, d = len(pool.moves), len(movable)
    gap, others = np.array(beyond), pool.moves.reshape(count, -1) - home
    scatter = others - others.mean(axis=0)
    zoom, free, each = np.repeat([0, SD], d), np.tile(movable, 2), np.eye(2 * d)
    covariance = (
        scatter.T @ scatter / max(count - 1, 1) * (2.1 + 0.3 * each) + SD**2 * each + 0.5 * np.outer(zoom, zoom)
    )
    covariance += 0.2 * np.outer(gap, gap) * (1 + np.tile(np.eye(d), (2, 2)))
    covariance = covariance * np.outer(free, free) + 1e-12 * each
    root, (variances, axes) = np.linalg.cholesky(covariance), np.linalg.eigh(covariance)
    scan = np.outer(np.linspace(-2.2, 2.2, SCAN), axes[:, -1] * np.sqrt(variances[-1]))
    guesses = np.vstack([0 * gap, gap, others[: 6 * (count > 1)], scan]) * free
    scattered = normals(STARTS, 2 * d) * np.where(np.arange(STARTS) % 4 < 2, 1, 2.2)[:, None] / np.sqrt(max(1, d / 2))
    return root, np.vstack([np.linalg.solve(root, guesses.T).T, scattered])


def _range_gap(pool: Pool, home: Array, x: Array) -> Array:
    """(2d,) the further move that would lay the runs' range over the relatives', where that is more than chance."""
    (middle, width), widths = extent(x), pool.extents[:, 1]
    stretch = np.log(np.maximum(widths, 1e-3)).mean(axis=0) - np.log(np.maximum(width, 1e-3))
    half = np.exp(stretch / 2)
    gap = np.array([pool.extents[:, 0].mean(axis=0) / half - middle * half, stretch]) - home
    clear = np.clip(np.abs(gap * [[2], [1]]).max(axis=0) * np.sqrt(len(x)) - 1, 0, 1)
    return np.ravel(gap * clear * ((widths > 1e-3).all(axis=0) & (width > 1e-3)))


class _Search:
    """Gauss-Newton from many starts at once, on a rough model: gain times the moved curve, plus a smooth remainder."""

    def __init__(self, pool: Pool, x: Array, z: Array, home: Array, root: Array) -> None:
        self.stack, self.x, self.home, self.root = stacked(pool.expansion.shared), x, home, root
        scaled = (x - x.mean(axis=0)) / np.maximum(np.ptp(x, axis=0), 0.3)
        r2 = squared_distances(scaled, scaled) / x.shape[1]
        noise = (1e-3 + min(30 * pool.noise**2, 0.3)) * np.eye(len(x))
        remainder = 1e3 + 2.5 * gaussian(2 * r2) + 0.005 * matern(10 * r2) + noise
        self.whitening = np.linalg.inv(np.linalg.cholesky(remainder))
        own = z.std() + 1e-300
        self.target = self.whitening @ (z - z.mean()) / np.clip(pool.spread * pool.standard, own / 3, own * 3)

    def run(self, points: Array) -> Array:
        """(2d,) the best whitened move. Each step keeps the best third of the starts."""
        cost, step = self._assess(points)
        for _ in range(STEPS):
            keep = np.argsort(cost, kind="stable")[: max(2, len(cost) // 3)]
            points, cost, step = points[keep], cost[keep], step[keep]
            trial_cost, trial_step = self._assess(points + step)
            better = (trial_cost < cost)[:, None]
            points, step = points + step * better, np.where(better, trial_step, 0.3 * step)
            cost = np.minimum(cost, trial_cost)
        return np.asarray(points[cost.argmin()])

    def _assess(self, points: Array) -> tuple[Array, Array]:
        """Each start's cost, and the step that should lower it."""
        n, d = self.x.shape
        factor, addend = affine((points @ self.root.T).reshape(-1, 2, d) + self.home)
        moved = self.x * factor + addend
        v, bending = self.stack.bend(moved.reshape(1, -1, d))
        values, slopes = self.stack.mean_at(v)
        values, slopes = values.reshape(-1, n), (slopes * bending).reshape(moved.shape)
        curve = (values - values[:, :1]) @ self.whitening.T
        by_move = np.concatenate([slopes * np.sqrt(factor), slopes * (moved - addend / 2)], axis=2)
        energy = np.vecdot(curve, curve) + GAIN
        gain = (curve @ self.target + GAIN) / energy
        residual = self.target - gain[:, None] * curve
        misfit = np.vecdot(residual, residual) + GAIN * (gain - 1) ** 2 + 0.003
        jacobian = gain[:, None, None] * (self.whitening @ by_move @ self.root)
        jacobian -= (curve / energy[:, None])[..., None] * (curve[:, None] @ jacobian)  # the gain follows the move
        ridge = (_power(points) / (FREEDOM + np.vecdot(points, points)) * misfit / n)[:, None, None]
        curvature = jacobian.mT @ jacobian * (1 + 0.01 * np.eye(2 * d)) + 1.5 * ridge * np.eye(2 * d)
        step = np.linalg.solve(curvature, jacobian.mT @ residual[..., None] - ridge * points[..., None])[..., 0]
        return 0.5 * n * np.log(misfit) + _penalty(points), step
