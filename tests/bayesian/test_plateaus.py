"""Outputs that rest on a limit over part of the range."""

import runpy

import numpy as np
import pandas as pd
import pytest
from scipy.stats import truncnorm

from similitude import load
from similitude.export import export_model
from similitude.methods.bayesian.censoring import propagated

TRUTH = 2.0, 400, 99


def cut_in(table):
    return table.assign(y=np.maximum(table["y"] - 4.1, 0))


def rated(table, limit=4.5):
    return table.assign(y=np.minimum(table["y"], limit))


def banded(table):
    return table.assign(y=table["y"].clip(3.9, 4.6))


@pytest.fixture(scope="module")
def cutting_in(rigs):
    return rigs.fit(cut_in(rigs.existing()))


@pytest.mark.parametrize("side", [-1.0, 1.0])
@pytest.mark.parametrize("bound", [-1.0, 0.5, 2.0])
def test_one_replaced_reading_gives_the_moments_of_the_cut_normal(bound, side):
    (reading,), (variance,) = propagated(np.array([0.3]), np.array([[1.44]]), np.array([bound]), np.array([side]))
    cut = truncnorm(*sorted([(bound - 0.3) / 1.2, side * np.inf]), loc=0.3, scale=1.2)
    posterior = 1 / (1 / 1.44 + 1 / variance)
    assert (posterior * (0.3 / 1.44 + reading / variance), posterior) == pytest.approx(cut.stats("mv"), rel=1e-4)


def test_several_replaced_readings_agree_with_sampling():
    mean, covariance, sides = np.array([0.2, -0.4, 0.5]), 0.7 + 0.3 * np.eye(3), np.array([1.0, 1, -1])
    bounds = np.array([0.0, -0.2, 1])
    draws = np.random.default_rng(0).multivariate_normal(mean, covariance, 200_000)
    draws = draws[(sides * (draws - bounds) > 0).all(axis=1)]
    readings, variances = propagated(mean, covariance, bounds, sides)
    found = mean + covariance @ np.linalg.solve(covariance + np.diag(variances), readings - mean)
    assert found == pytest.approx(draws.mean(axis=0), abs=0.01)


@pytest.mark.parametrize(("clip", "low", "high"), [(cut_in, 0, np.inf), (rated, 0, 4.5), (banded, 3.9, 4.6)])
def test_a_corner_costs_little_and_the_plateau_is_flat(rigs, clip, low, high):
    model, truth = rigs.fit(clip(rigs.existing())).migrate(clip(rigs.rows(2.0, 12, 1))), clip(rigs.rows(*TRUTH))
    error, coverage = rigs.judge(model, truth)
    assert error < 0.02
    assert coverage > 0.9
    found = model.predict(truth)
    assert found["y_lower"].min() > low - 1e-9
    assert found["y_upper"].max() < high + 1e-9
    assert (found["y"] == truth["y"]).sum() > 0.9 * truth["y"].duplicated(keep=False).sum()
    assert model.evaluate(truth[["a", "b"]])[:, 0] == pytest.approx(found["y"].to_numpy())


def test_each_process_may_have_its_own_rating(rigs):
    existing = rigs.existing()
    family = rigs.fit(rated(existing, 4 + 0.25 * existing["size"]))
    assert rigs.judge(family.migrate(rated(rigs.rows(2.0, 12, 1))), rated(rigs.rows(*TRUTH)))[0] < 0.03


def test_a_limit_that_the_new_process_passes_is_not_imposed(rigs):
    model = rigs.fit(rated(rigs.existing())).migrate(rigs.rows(2.0, 15))
    assert model.predict(truth := rigs.rows(*TRUTH))["y"].max() > truth["y"].quantile(0.95)


def test_a_rating_is_not_imposed_before_any_run(rigs):
    family = rigs.fit(rated(rigs.existing(), 4.1))
    assert rigs.judge(family.migrate())[1] > 0.8


def test_a_plateau_at_zero_gauge_pressure_has_bounds_of_exactly_zero(rigs):
    model = rigs.fit(cut_in(rigs.existing()), units={"y": "psig"}).migrate(cut_in(rigs.rows(2.0, 12, 1)))
    assert (model.predict({"a": 0.05, "b": 0.05}).iloc[0, :3] == 0).all()


def test_a_repeat_that_ties_is_no_plateau(rigs):
    existing, runs = rigs.existing(), rigs.rows(2.0, 30).nsmallest(6, "y")
    family = rigs.fit(rated(existing, 4 + 0.25 * existing["size"]))
    model = family.migrate(pd.concat([runs, runs.tail(1).assign(a=runs["a"].iloc[-1] + 1e-3)]))
    assert model.predict(rigs.rows(*TRUTH))["y"].max() > runs["y"].max() + 0.2


@pytest.mark.parametrize("count", [1, 3])
def test_runs_that_all_read_zero_leave_the_rest_of_the_range_to_the_relatives(rigs, cutting_in, count):
    runs = cut_in(rigs.rows(2.0, 40)).query("y == 0").head(count)
    model, truth = cutting_in.migrate(runs), cut_in(rigs.rows(*TRUTH))
    assert model.predict(truth)["y"].max() > 0.5 * cutting_in.migrate().predict(truth)["y"].max()
    assert rigs.judge(model, truth)[1] > 0.9


def test_noise_on_the_new_plateau_is_kept_inside_the_interval(rigs, cutting_in):
    def noisy(table):
        return table.assign(y=np.maximum(cut_in(table)["y"] + np.random.default_rng(0).normal(0, 0.005, len(table)), 0))

    assert rigs.judge(cutting_in.migrate(noisy(rigs.rows(2.0, 15))), noisy(rigs.rows(*TRUTH)))[1] > 0.85


def test_a_dropout_to_zero_is_flagged_and_moves_nothing(rigs, cutting_in):
    runs, truth = cut_in(rigs.rows(2.0, 12, 1)), cut_in(rigs.rows(*TRUTH))
    dead = runs["y"].nlargest(2).index[-1]
    model = cutting_in.migrate(runs.assign(y=runs["y"].mask(runs.index == dead, 0.0)))
    assert model.explain()["y"].suspects == (dead,)
    assert rigs.judge(model, truth)[0] < 1.5 * rigs.judge(cutting_in.migrate(runs.drop(dead)), truth)[0]


def test_a_tare_lifts_the_plateau(rigs, cutting_in):
    def tared(table):
        return table.assign(y=cut_in(table)["y"] + 0.3)

    assert rigs.judge(cutting_in.migrate(tared(rigs.rows(2.0, 12, 1))), tared(rigs.rows(*TRUTH)))[0] < 0.08


def test_runs_that_follow_the_corner_off_its_limit_keep_the_corner(rigs):
    def ramp(a, size, tare=0.0):
        return pd.DataFrame({"a": a, "y": size * np.maximum(np.subtract(a, 0.4), 0) + tare, "rig": f"r{size}"})

    a = np.linspace(0, 1, 30)
    family = rigs.fit(pd.concat([ramp(a, size) for size in (2.0, 2.4, 3.0)]), inputs=["a"])
    runs = ramp([0.05, 0.25, 0.7, 0.95], 2.6, np.array([0.302, 0.299, 0.3, 0.3]))
    assert rigs.judge(family.migrate(runs), ramp(a, 2.6, 0.3))[0] < 0.03


def test_a_tie_of_rounded_readings_is_no_plateau(rigs):
    pool = rigs.rows(2.0, 200).round({"y": 1})
    tied = rigs.rows(2.0, 200)["y"][pool["y"] == 4.3]
    runs = pd.concat([pool.loc[[tied.idxmin(), tied.idxmax()]], pool.query("y < 4.3").head(5)])
    assert rigs.fit(rated(rigs.existing(), 4.7)).migrate(runs).predict(rigs.rows(*TRUTH))["y"].max() > 4.5


def test_a_relative_that_barely_reaches_the_rating_shares_it(rigs):
    existing = rigs.existing()
    limit = existing.query("rig == 'r1'")["y"].nlargest(2).iloc[-1]
    model = rigs.fit(rated(existing, limit)).migrate(rated(rigs.rows(2.0, 8, 1), limit))
    assert model.relatives(points := rigs.points(400), "y")["r1"].max() == limit
    assert model.predict(points)["y_upper"].max() == pytest.approx(limit)


def test_a_rating_is_known_after_a_change_of_units(rigs):
    runs = rated(rigs.rows(2.0, 30), np.nextafter(4.5, 5)).drop_duplicates("y").nlargest(5, "y")
    found = rigs.fit(rated(rigs.existing())).migrate(runs).predict(rigs.points(100))
    assert found["y_upper"].max() == pytest.approx(4.5)


def test_runs_are_planned_off_the_plateau(rigs, cutting_in):
    candidates = cut_in(rigs.rows(2.0, 200, 7))
    assert (candidates["y"] == 0).mean() > 0.3
    assert (cutting_in.migrate(cut_in(rigs.rows(2.0, 6))).suggest(5, candidates)["y"] > 0).all()


@pytest.mark.parametrize("count", [8, 20])
def test_it_is_saved_whole_and_predicts_its_own_runs(rigs, cutting_in, tmp_path, count):
    model, points = cutting_in.migrate(cut_in(rigs.rows(2.0, count))), rigs.points(50, 3)
    model.save(tmp_path / "model.json")
    pd.testing.assert_frame_equal(
        load(tmp_path / "model.json").predict(points), model.predict(points), check_exact=True
    )
    left_out = model.leave_one_out("y")
    assert (left_out["upper"] - left_out["lower"]).median() < 0.05
    assert left_out["measured"].between(left_out["lower"], left_out["upper"]).mean() > 0.8


@pytest.mark.parametrize(("to", "name"), [("python", "rated.py"), ("table", "rated.csv")])
def test_an_export_keeps_the_corner(rigs, tmp_path, to, name):
    model = rigs.fit(rated(rigs.existing(noise=0.01))).migrate(rated(rigs.rows(2.0, 8, 1, 0.01)))
    points = rigs.points(200, 3)
    assert export_model(model, to, tmp_path / name).met
    if to == "python":
        found = runpy.run_path(str(tmp_path / name))["predict"](points)
        assert found["y"] == pytest.approx(model.predict(points)["y"].to_numpy(), abs=0.03)
    else:
        found = pd.read_csv(tmp_path / name)
    assert found["y"].max() == found["y_upper"].max() == pytest.approx(4.5)


def test_units_and_row_order_do_not_matter(rigs, cutting_in):
    def converted(table):
        return table.assign(a=table["a"] * 25.4 + 3, y=table["y"] * 1e3).iloc[::-1]

    runs, truth = cut_in(rigs.rows(2.0, 7)), cut_in(rigs.rows(*TRUTH))
    other = rigs.fit(converted(cut_in(rigs.existing()))).migrate(converted(runs)).predict(converted(truth))["y"] / 1e3
    assert (other - cutting_in.migrate(runs).predict(truth)["y"]).abs().max() < 0.003 * truth["y"].std()
