import numpy as np
import pandas as pd
import pytest
from scipy.stats import linregress, spearmanr

from similitude import Family, SimilitudeError
from similitude.similarity import among_relatives, compare, with_runs

X = np.linspace(0, 1, 30)


def family_of(**curves):
    table = pd.concat(pd.DataFrame({"rig": name, "x": x, "y": y}) for name, (x, y) in curves.items())
    return Family.fit(table, inputs=["x"], outputs=["y"], process="rig", method="staged", options={"networks": 4})


def test_against_scipy_with_ties():
    rng = np.random.default_rng(0)
    a = rng.integers(6, size=40)
    b = (a**2 + rng.normal(0, 4, 40)).round()
    line, trend = linregress(a, b), compare(a, b)
    assert trend.rank_correlation == pytest.approx(spearmanr(a, b).statistic)
    assert trend.residual == pytest.approx(np.std(b - line.slope * a) / np.std(b))


@pytest.mark.parametrize(
    ("other", "verdict"),
    [
        (1000 * X + 5, "similar"),
        (np.exp(9 * X), "similar"),
        (-X, "mirrored"),
        (np.cos(12 * X), "dissimilar"),
        (np.ones(30), "dissimilar"),
        (np.where(X < 0.1, X, np.nan), "too few points"),
    ],
)
def test_verdicts(other, verdict):
    assert compare(X, other).verdict == verdict


def test_responses_of_different_lengths():
    with pytest.raises(SimilitudeError, match="one length"):
        compare(X, X[1:])


def test_the_odd_one_out_differs_in_shape_and_not_in_size():
    family = family_of(a=(X, X**2), b=(X, 900 * X**2.2 + 7), c=(X, np.cos(7 * X)), d=(X, X**1.8))
    likeness = among_relatives(family)["y"]
    assert likeness.odd_one_out == "c"
    assert likeness.table().verdict.value_counts().to_dict() == {"similar": 3, "dissimilar": 3}
    assert among_relatives(family.without("c"))["y"].odd_one_out is None


def test_pairs_are_compared_only_where_both_have_data():
    pairs = among_relatives(family_of(a=(X, X), b=(X + 2, X), c=(3 * X, np.abs(3 * X - 1.5))))["y"].pairs
    assert [trend.verdict for trend in pairs.values()] == ["too few points", "mirrored", "similar"]


def test_the_base_against_the_runs():
    family, x = family_of(a=(X, X**2)), X[::4]
    verdicts = [with_runs(family.migrate({"x": x, "y": y}))["y"].verdict for y in (3 * x**2, np.cos(9 * x))]
    assert verdicts == ["similar", "dissimilar"]
    assert with_runs(family.migrate())["y"].verdict == "too few points"


def test_a_process_whose_shape_is_lost_in_the_fit_is_the_odd_one_out():
    x, z = (grid.ravel() for grid in np.meshgrid(np.linspace(0, 1, 7), np.linspace(0, 1, 4)))
    curves = [3 + s * np.sin(2.5 * x + 0.1 * s) + z * (1 + 0.2 * s * x) for s in (1, 1.3, 2)] + [4 + np.cos(7 * x) * z]
    table = pd.concat(pd.DataFrame({"rig": f"r{k}", "x": x, "z": z, "y": y}) for k, y in enumerate(curves))
    assert among_relatives(Family.fit(table, inputs=["x", "z"], outputs=["y"], process="rig"))["y"].odd_one_out == "r3"
