"""Train many small tanh networks at once, by Levenberg-Marquardt with weight decay.

The decay follows MacKay's evidence rule, as in MATLAB's `trainbr`. Shapes: k networks, n rows, d inputs, h units.
"""

import numpy as np

from similitude.arrays import Array

STEPS = 100
REVIEW = 4  # steps between updates of the decay
FIRST_DECAY = 1e-3
DECAYS = 1e-9, 1.0
SETTLED = 2e-3  # the gain in loss over a review, as a share, below which a network stops


def train(x: Array, y: Array, weight: Array, units: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """The hidden layers (k, h, d + 1) and the output layers (k, h + 1), each with its bias last.

    `x` (k, n, d) and `y` (k, n) are standardised. A row of no `weight` (k, n) is padding.
    """
    count, rows, width = x.shape
    inputs = np.concatenate([x.mT, np.ones((count, 1, rows))], axis=1)
    used = (weight > 0).sum(axis=1)
    root = np.sqrt(weight * (used / weight.sum(axis=1))[:, None])
    hidden = rng.normal(0, 0.7, (count, units, width + 1))
    hidden[:, :, :-1] /= np.sqrt(max(width, 1))
    theta = np.hstack([hidden.reshape(count, -1), 0.1 * rng.normal(size=(count, units + 1))])
    decay, damping = np.full(count, FIRST_DECAY), np.ones(count)
    live = np.arange(count)
    for _ in range(STEPS // REVIEW):
        batch = _Batch(inputs[live], y[live], root[live], units)
        theta[live], damping[live], gain, curvature = batch.descend(theta[live], decay[live], damping[live])
        before = decay[live]
        decay[live] = _evident_decay(curvature, before, theta[live], batch.misfit(theta[live]), used[live])
        live = live[(gain > SETTLED) | (gain == 0) | (np.abs(np.log(decay[live] / before)) > 0.1)]
        if not len(live):
            break
    return _layers(theta, units)


class _Batch:
    def __init__(self, inputs: Array, y: Array, root: Array, units: int) -> None:
        self.inputs, self.y, self.root, self.units = inputs, y, root, units  # (k, d + 1, n), (k, n), (k, n)

    def misfit(self, theta: Array) -> Array:
        misfit: Array = (self._forward(theta)[1] ** 2).sum(axis=1)
        return misfit

    def descend(self, theta: Array, decay: Array, damping: Array) -> tuple[Array, Array, Array, Array]:
        """A review's steps: the new weights and damping, the share of the loss gained, and the last curvature."""
        active, error = self._forward(theta)
        start = loss = (error**2).sum(axis=1) + decay * (theta**2).sum(axis=1)
        for _ in range(REVIEW):
            step, curvature = _step(self._back_propagate(theta, active), error, decay[:, None] * theta, decay + damping)
            trial = theta + step
            trial_active, trial_error = self._forward(trial)
            trial_loss = (trial_error**2).sum(axis=1) + decay * (trial**2).sum(axis=1)
            better = trial_loss < loss
            theta[better], active[better], error[better] = trial[better], trial_active[better], trial_error[better]
            loss = np.minimum(loss, trial_loss)
            damping = np.clip(damping * np.where(better, 1 / 3, 5), 1e-9, 1e6)
        return theta, damping, 1 - loss / np.maximum(start, 1e-300), curvature

    def _forward(self, theta: Array) -> tuple[Array, Array]:
        """The units' activity (k, h, n) and the weighted errors (k, n)."""
        hidden, output = _layers(theta, self.units)
        active = np.tanh(hidden @ self.inputs)
        return active, self.root * (self.y - (output[:, None, :-1] @ active)[:, 0] - output[:, -1:])

    def _back_propagate(self, theta: Array, active: Array) -> Array:
        """(k, weights, n) the derivative of each weighted prediction by each weight."""
        root, (count, _, rows) = self.root[:, None], active.shape
        delta = (1 - active**2) * theta[:, -self.units - 1 : -1, None] * root
        by_hidden = (delta[:, :, None] * self.inputs[:, None]).reshape(count, -1, rows)
        return np.concatenate([by_hidden, active * root, root], axis=1)


def _step(jacobian: Array, error: Array, pull: Array, ridge: Array) -> tuple[Array, Array]:
    """(J'J + ridge)⁻¹ (J' error - pull), and the curvature J'J, or JJ' if the rows are fewer than the weights."""
    error, pull = error[:, :, None], pull[:, :, None]
    if jacobian.shape[1] <= jacobian.shape[2]:
        curvature = jacobian @ jacobian.mT
        return np.asarray(np.linalg.solve(_ridged(curvature, ridge), jacobian @ error - pull)[:, :, 0]), curvature
    curvature, drift = jacobian.mT @ jacobian, -pull / ridge[:, None, None]
    step = drift + jacobian @ np.linalg.solve(_ridged(curvature, ridge), error - jacobian.mT @ drift)
    return step[:, :, 0], curvature


def _evident_decay(curvature: Array, decay: Array, theta: Array, misfit: Array, rows: Array) -> Array:
    """The noise's variance over the weights', each from its share of the degrees of freedom."""
    determined = curvature.shape[1] - decay * np.trace(np.linalg.inv(_ridged(curvature, decay)), axis1=1, axis2=2)
    wanted = misfit / np.maximum(rows - determined, 1) * determined / np.maximum((theta**2).sum(axis=1), 1e-12)
    allowed: Array = np.clip(np.clip(wanted, decay / 10, decay * 4), *DECAYS)
    return allowed


def _ridged(curvature: Array, ridge: Array) -> Array:
    ridged = curvature.copy()
    np.einsum("kii->ki", ridged)[:] += ridge[:, None]
    return ridged


def _layers(theta: Array, units: int) -> tuple[Array, Array]:
    return theta[:, : -units - 1].reshape(len(theta), units, -1), theta[:, -units - 1 :]
