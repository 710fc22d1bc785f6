from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import least_squares, minimize
from scipy.stats import multivariate_normal

from similitude.methods.interface import Runs, Source
from similitude.methods.staged import Options, fit, ridge
from similitude.methods.staged.committee import bag

SMALL = Options(networks=4, units=5)


def sampled(function, count, noise=0.0, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.random((count, 2))
    return Runs(x, function(x) + rng.normal(0, noise, count), np.full(count, np.nan))


def wave(x):
    return np.exp(np.sin(3 * x[:, 0]) + x[:, 1])


@pytest.fixture(scope="module")
def surrogate():
    sources = tuple(Source(str(k), sampled(lambda x, k=k: wave(x) ** (1 + k / 5), 60), np.array([k])) for k in (0, 1))
    runs = sampled(lambda x: 1.2 * wave(x + 0.03) + 0.3 * np.sin(5 * x[:, 1]), 40, 0.02, seed=1)
    return fit(sources, np.zeros(2, bool), SMALL).migrate(runs, np.array([0.4]))


def test_networks_see_through_noise_and_measure_it():
    committee = bag([sampled(lambda x: np.sin(3 * x[:, 0]) - x[:, 1], 300, 0.1)], 4, SMALL)
    truth = sampled(lambda x: np.sin(3 * x[:, 0]) - x[:, 1], 100, seed=5)
    assert np.std(committee.value(truth.x) - truth.y) < 0.04
    assert committee.noise == pytest.approx(0.1, rel=0.2)


def test_rows_known_to_be_poor_count_for_little():
    runs = sampled(lambda x: x[:, 0] - x[:, 1], 80)
    poor = np.arange(80) % 4 == 0
    committee = bag([Runs(runs.x, runs.y + poor, np.where(poor, 1, 0.01))], 4, SMALL)
    assert committee.value(runs.x) == pytest.approx(runs.y, abs=0.05)


def test_derivatives_by_the_coefficients(surrogate):
    amendment, x = surrogate.local.amendment, surrogate.runs.x
    theta = surrogate.overall.coefficients[0]
    steps = 1e-6 * np.eye(len(theta))
    slopes = [(amendment.value(x, theta + step) - amendment.value(x, theta - step)) / 2e-6 for step in steps]
    assert amendment.tangent(x, theta).slopes == pytest.approx(np.transpose(slopes), abs=1e-6)


def test_gauss_newton_finds_the_minimum_that_scipy_does(surrogate):
    overall, runs = surrogate.overall.solved(surrogate.runs), surrogate.runs
    noise = np.sqrt(overall.noise(overall.linearised(runs)))

    def residuals(moves):
        misfit = replace(overall, moves=moves).value(runs.x) - overall.amendment.new.apply(runs.y)
        return np.append(misfit / noise, moves / overall.sizes[overall.kinds])

    best = least_squares(residuals, overall.moves).cost
    assert (residuals(overall.moves) ** 2).sum() / 2 == pytest.approx(best, rel=0.01)


def test_leaving_one_out_agrees_with_solving_again(surrogate):
    local, runs = surrogate.local, surrogate.runs
    miss, variance = local.left_out(runs)
    for k in (0, 17, 39):
        again = local.solved(Runs(*(np.delete(part, k, axis=0) for part in (runs.x, runs.y, runs.sd))))
        expected = local.amendment.new.apply(runs.y)[k] - again.value(runs.x)[k]
        assert miss[k] == pytest.approx(expected, abs=0.2 * np.sqrt(variance[k]))


def test_the_ridges_are_the_most_probable(monkeypatch):
    monkeypatch.setattr(ridge, "WIDEN", 0)
    rng = np.random.default_rng(0)
    features = rng.normal(size=(25, 4))
    parts = np.array([features @ features.T, np.eye(25)])
    target = features @ rng.normal(0, 5, 4) + rng.normal(0, 0.1, 25)
    prior = multivariate_normal(cov=ridge.OWN_DOUBT**2 * np.eye(2) + ridge.SHARED_DOUBT**2)

    def loss(logs):
        return -multivariate_normal(cov=np.tensordot(np.exp(2 * logs), parts, 1)).logpdf(target) - prior.logpdf(logs)

    found = ridge.tune(parts[None], np.zeros((1, 25)), target[None]).sizes[0]
    assert np.log(found) == pytest.approx(minimize(loss, [0, 0]).x, abs=0.02)
