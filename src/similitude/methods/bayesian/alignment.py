"""Search for the shift and stretch of the inputs that lay the new runs over the shared curve."""

import numpy as np

from similitude.arrays import Array, Indices, Mask
from similitude.methods.bayesian.draws import normals
from similitude.methods.bayesian.kernel import affine, extent, gaussian, matern, squared_distances
from similitude.methods.bayesian.pool import Pool, Stack

STARTS, SCAN = 8, 6  # at random, and along the direction in which moves are likeliest
STEPS = 3
MOST_RUNS = 40
FREEDOM = 3.0  # of the Student prior on the move
SD = 0.08  # of a shift and of a log stretch, beyond what the relatives show
GAIN = 0.1  # the weight that holds the gain near 1
NEAR = 0.03  # a smaller move is left to the linearised terms


def alignments(pools: list[Pool], x: Array, z: Array, expected: Array, movable: Mask) -> tuple[Indices, Array, Array]:
    """For each pool, the move expected of the new process; then the best other one for its runs x and z (pools, n).

    Returns each one's pool (J,), its move (J, 2, d) and its log odds (J,).
    """
    moves = np.array([pool.moves for pool in pools])
    which, homes = np.arange(len(pools)), np.einsum("k,skcd->scd", expected, moves)
    if len(x) < 2:
        return which, homes, np.zeros(len(pools))
    rows = np.linspace(0, len(x) - 1, min(len(x), MOST_RUNS)).astype(int)
    roots, starts = _prior(pools, moves, homes, x, movable)
    best = _Search(pools, x[rows], z[:, rows], homes, roots).run(starts)
    steps = (roots @ best[..., None]).reshape(homes.shape)
    relevance = np.array([pool.relevance for pool in pools])[:, None] * [[1], [0.09]]
    far = (steps**2 * relevance).sum(axis=(1, 2)) > NEAR**2
    odds = -1.4 - 1.7 / (len(x) - 1) - _penalty(best)  # a few runs fit some move by luck
    return np.append(which, which[far]), np.vstack([homes, (homes + steps)[far]]), np.append(0.0 * which, odds[far])


def _penalty(whitened: Array) -> Array:
    return np.asarray(0.5 * _power(whitened) * np.log1p(np.vecdot(whitened, whitened) / FREEDOM))


def _power(whitened: Array) -> float:
    return float(FREEDOM + np.sqrt(2 * whitened.shape[-1]))


def _prior(pools: list[Pool], moves: Array, homes: Array, x: Array, movable: Mask) -> tuple[Array, Array]:
    """Cholesky factors (S, 2d, 2d) of the move's covariance, and whitened starts (S, starts, 2d).

    A new process may move as its relatives did, or so that its range lies over theirs, or a little in any way.
    """
    (pooled, count), (n, d) = moves.shape[:2], x.shape
    middle, width = extent(x)
    extents = np.array([pool.extents for pool in pools])
    stretch = np.log(np.maximum(extents[:, :, 1], 1e-3)).mean(axis=1) - np.log(np.maximum(width, 1e-3))
    half = np.exp(stretch / 2)
    gap = np.stack([extents[:, :, 0].mean(axis=1) / half - middle * half, stretch], axis=1) - homes
    gap *= ((extents[:, :, 1] > 1e-3).all(axis=1) & (width > 1e-3))[:, None]
    gap *= np.clip(np.abs(gap * [[2], [1]]).max(axis=1, keepdims=True) * np.sqrt(n) - 1, 0, 1)
    gap, others = gap.reshape(pooled, 1, -1), (moves - homes[:, None]).reshape(pooled, count, -1)
    scatter = others - others.mean(axis=1, keepdims=True)
    family = scatter.mT @ scatter / max(count - 1, 1)
    zoom, free = np.repeat([0, SD], d), np.tile(movable, 2)
    covariance = family * (2.1 + 0.3 * np.eye(2 * d)) + 0.2 * gap.mT @ gap * (1 + np.tile(np.eye(d), (2, 2)))
    covariance += SD**2 * np.eye(2 * d) + 0.5 * np.outer(zoom, zoom)
    covariance = covariance * np.outer(free, free) + 1e-12 * np.eye(2 * d)
    roots = np.linalg.cholesky(covariance)
    variances, axes = np.linalg.eigh(covariance)
    scan = axes[:, None, :, -1] * np.sqrt(variances[:, None, -1:]) * np.linspace(-2.2, 2.2, SCAN)[:, None]
    guesses = np.concatenate([0 * gap, gap, others[:, : 6 * (count > 1)], scan], axis=1) * free
    scattered = normals(STARTS, 2 * d) * np.where(np.arange(STARTS) % 4 < 2, 1, 2.2)[:, None] / np.sqrt(max(1, d / 2))
    return roots, np.hstack([np.linalg.solve(roots, guesses.mT).mT, np.tile(scattered, (pooled, 1, 1))])


class _Search:
    """Gauss-Newton from many starts at once, on a rough model: gain times the moved curve, plus a smooth remainder."""

    def __init__(self, pools: list[Pool], x: Array, z: Array, homes: Array, roots: Array) -> None:
        self.stack, self.x, self.homes, self.roots = (
            Stack([pool.expansion for pool in pools]),
            x,
            homes[:, None],
            roots[:, None],
        )
        scaled = (x - x.mean(axis=0)) / np.maximum(np.ptp(x, axis=0), 0.3)
        r2 = squared_distances(scaled, scaled) / x.shape[1]
        noise = np.array([1e-3 + min(30 * pool.noise**2, 0.3) for pool in pools])[:, None, None] * np.eye(len(x))
        remainder = 1e3 + 2.5 * gaussian(2 * r2) + 0.005 * matern(10 * r2) + noise
        self.whitening = np.linalg.inv(np.linalg.cholesky(remainder))[:, None]
        own = z.std(axis=1) + 1e-300
        size = np.clip([pool.spread * pool.standard for pool in pools], own / 3, own * 3)
        self.target = (self.whitening @ ((z - z.mean(axis=1, keepdims=True)) / size[:, None])[:, None, :, None])[..., 0]

    def run(self, points: Array) -> Array:
        """(S, 2d) the best whitened move. Each step keeps the better half of the starts."""
        pools = np.arange(len(points))[:, None]
        cost, step = self._assess(points)
        for _ in range(STEPS):
            keep = np.argsort(cost, axis=1, kind="stable")[:, : max(2, cost.shape[1] // 2)]
            points, cost, step = points[pools, keep], cost[pools, keep], step[pools, keep]
            trial_cost, trial_step = self._assess(points + step)
            better = (trial_cost < cost)[..., None]
            points, step = points + step * better, np.where(better, trial_step, 0.3 * step)
            cost = np.minimum(cost, trial_cost)
        return np.asarray(points[pools[:, 0], cost.argmin(axis=1)])

    def _assess(self, points: Array) -> tuple[Array, Array]:
        """The cost (S, starts), and the step that should lower it."""
        n, d = self.x.shape
        moves = (self.roots @ points[..., None]).reshape(*points.shape[:2], 2, d) + self.homes
        factor, addend = affine(moves)
        stretched = self.x * factor
        v, bending = self.stack.bend((stretched + addend).reshape(len(points), -1, d))
        values, slopes = self.stack.shared_at(v)
        values, slopes = values.reshape(*stretched.shape[:3], 1), (slopes * bending).reshape(stretched.shape)
        curve = self.whitening @ (values - values.mean(axis=2, keepdims=True))
        jacobian = (
            self.whitening
            @ np.concatenate([slopes * np.sqrt(factor), slopes * (stretched + addend / 2)], axis=3)
            @ self.roots
        )
        energy = curve.mT @ curve + GAIN
        gain = (curve.mT @ self.target[..., None] + GAIN) / energy
        residual = self.target[..., None] - gain * curve
        misfit = (residual.mT @ residual + GAIN * (gain - 1) ** 2)[..., 0, 0] + 0.003
        jacobian = gain * (jacobian - curve * (curve.mT @ jacobian) / energy)
        ridge = (_power(points) / (FREEDOM + np.vecdot(points, points)) * misfit / n)[..., None, None]
        curvature = jacobian.mT @ jacobian * (1 + 0.01 * np.eye(2 * d)) + 1.5 * ridge * np.eye(2 * d)
        step = np.linalg.solve(curvature, jacobian.mT @ residual - ridge * points[..., None])[..., 0]
        return 0.5 * n * np.log(misfit) + _penalty(points), step
