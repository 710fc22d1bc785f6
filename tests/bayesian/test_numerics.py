"""The numerical parts, against finite differences, dense algebra and scikit-learn."""

import numpy as np
import pytest
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

from similitude.methods.bayesian.evidence import _solve_tree, _tree_volume
from similitude.methods.bayesian.kernel import Bend, matern, squared_distances
from similitude.methods.bayesian.pool import Stack
from similitude.methods.bayesian.pool_derivatives import derivatives
from similitude.methods.bayesian.pool_likelihood import LEVEL, Likelihood, Sample
from similitude.methods.bayesian.pool_prior import Prior
from similitude.methods.bayesian.pool_weights import expand
from similitude.methods.bayesian.terms import layout


def likelihood(processes, moving, deviating=True):
    generator = np.random.default_rng(0)
    x, owners = generator.random((36, 3)) - 0.5, np.repeat(np.arange(processes), 36 // processes)
    t, shape = generator.normal(size=36), generator.random(36)
    sample = Sample(x, t, np.zeros(36), shape, owners, np.ones(3, bool), moving, deviating)
    vector = Prior(sample).mean
    vector[sample.places.noises] = -1
    return Likelihood(sample, vector + 0.2 * generator.normal(size=len(vector)))


@pytest.mark.parametrize(("processes", "moving"), [(1, np.arange(0)), (3, np.arange(0)), (3, np.array([0, 2]))])
def test_the_gradient_of_the_likelihood_matches_finite_differences(processes, moving):
    found = likelihood(processes, moving)
    steps = 1e-5 * np.eye(len(found.vector))
    ahead, behind = ([Likelihood(found.sample, found.vector + step).value for step in s] for s in (steps, -steps))
    gradient = derivatives(found, np.arange(6))[0]
    assert gradient == pytest.approx(np.subtract(ahead, behind) / 2e-5, rel=1e-4, abs=1e-5)


def test_the_information_is_that_of_the_covariances_differences():
    found = likelihood(3, np.array([1]))

    def push(step):
        moved = Likelihood(found.sample, found.vector + step)
        return moved.factor @ (moved.factor.T @ found.alpha)

    pushes = np.array([push(step) - push(-step) for step in 1e-5 * np.eye(len(found.vector))]) / 2e-5
    expected, information = 0.5 * pushes @ found.precision @ pushes.T, derivatives(found, np.arange(6))[1]
    apart = ~np.eye(len(expected), dtype=bool)  # the sizes' own entries are raised on purpose
    assert information[apart] == pytest.approx(expected[apart], rel=1e-3, abs=1e-4)


def test_one_process_is_the_gaussian_process_of_scikit_learn():
    found = likelihood(1, np.arange(0), deviating=False)
    scale, tail = found.inverse_lengths[0], found.tails[0]
    curve = kernels.RationalQuadratic((2 * tail) ** -0.5, tail)
    metric = np.linalg.inv(found.axes * scale) * found.tilts[0]
    plane = kernels.PairwiseKernel(metric=lambda a, b, gamma: (a @ metric) @ (b @ metric))
    kernel = found.gains[0] ** 2 * (curve + plane) + LEVEL
    peer = GaussianProcessRegressor(kernel, alpha=found.diagonal, optimizer=None).fit(found.u * scale, found.sample.t)
    assert -found.value - 18 * np.log(2 * np.pi) == pytest.approx(peer.log_marginal_likelihood_value_)

    expansion = expand(found, found.sample, np.zeros(1), np.ones(1))[0]
    probes = expansion.centres[36:]
    columns = Stack(expansion).at(probes[None])[0][0]
    mean, covariance = peer.predict(probes @ found.axes * scale, return_cov=True)
    assert columns[:, 0] == pytest.approx(mean)
    assert columns[:, 1:] @ columns[:, 1:].T == pytest.approx(covariance, abs=1e-6)


def test_the_mean_curve_has_the_slopes_that_it_reports():
    found = likelihood(3, np.array([1]))
    stack = Stack(expand(found, found.sample, np.zeros(3), np.ones(3))[0])
    v = found.v[None, :5] + 0.03
    differences = [(stack.mean_at(v + step)[0] - stack.mean_at(v - step)[0]) / 2e-5 for step in 1e-5 * np.eye(3)]
    assert stack.at(v)[1] == pytest.approx(np.stack(differences, axis=2), rel=1e-5, abs=1e-7)


def test_the_tree_solves_the_same_system_as_dense_algebra():
    order, generator = layout(2, 3), np.random.default_rng(1)
    loading, covariance = np.eye(len(order.term)), 0
    for variances, parent in zip(order.variances, [*order.parents, np.ones((1, 1))], strict=True):
        covariance, loading = covariance + loading * variances @ loading.T, loading @ parent
    precision, target = generator.random(len(covariance)) + 0.01, generator.normal(size=len(covariance))
    pull = np.linalg.solve(covariance + np.diag(1 / precision), target)
    value, penalty = _solve_tree(precision[None], target[None], order.variances, order.parents)
    assert value[0] == pytest.approx(covariance @ pull)
    assert penalty[0] == pytest.approx(pull @ covariance @ pull)
    volume = np.linalg.slogdet(np.eye(len(target)) + covariance * precision)[1]
    assert _tree_volume(precision[None], order.variances, order.parents)[0] == pytest.approx(volume)


def test_the_right_bend_is_the_logarithm():
    values = np.geomspace(2, 5000, 9)
    bent = Bend(np.log(2500.0))((values - 2) / 4998 - 0.5)[0]
    assert bent == pytest.approx(np.linspace(-0.5, 0.5, 9), abs=1e-9)


def test_matern_is_that_of_scikit_learn():
    x = np.random.default_rng(2).random((7, 3))
    assert matern(squared_distances(x, x)) == pytest.approx(kernels.Matern(nu=2.5)(x))
