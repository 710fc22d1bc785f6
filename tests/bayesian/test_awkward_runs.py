"""Runs that read zero, are listed twice or mistyped, or lie where a rescaled relative tells little."""

import numpy as np
import pandas as pd
import pytest

from similitude import Family

X = np.linspace(0, 1, 15)


def family_of(curve):
    return Family.fit({"x": X, "y": curve(X)}, inputs=["x"], outputs=["y"])


def ramp(x):
    return 5 * np.maximum(np.asarray(x) - 0.35, 0)


@pytest.mark.parametrize("readings", [[0.0], [1e-6], [0.0, 0.0], [1e-6, 3e-6]])
def test_runs_at_zero_where_the_relative_is_too_leave_its_size_alone(readings):
    model = family_of(ramp).migrate({"x": [0.1, 0.2][: len(readings)], "y": readings})
    found = model.predict({"x": [0.15, 1.0]})
    assert found["y"].to_numpy() == pytest.approx(ramp([0.15, 1.0]), abs=0.2)
    assert found["y_lower"].min() == 0


def test_the_runs_alone_do_not_carry_a_steep_rise_far_past_the_largest(rigs):
    def conversions(count, seed):
        points = rigs.points(count, seed)
        return points.assign(y=100 / (1 + np.exp(-25 * (points["a"] - 0.45 - 0.15 * points["b"]))), rig="old")

    alone, points = rigs.fit(conversions(60, 99)).alone(), rigs.points(200)
    assert max(alone.migrate(conversions(4, seed)).predict(points)["y"].max() for seed in range(12)) < 1e4


def test_a_reading_of_zero_is_inside_its_interval():
    x = np.array([0.05, 0.2, 0.5, 0.7, 0.9])
    left_out = family_of(ramp).migrate({"x": x, "y": 1.1 * ramp(x)}).leave_one_out("y")
    assert (left_out["lower"][:2] == 0).all()


def test_with_no_runs_small_values_are_those_of_the_base():
    found = family_of(lambda x: 0.01 + 4 * (x - 0.5) ** 2).migrate().predict({"x": 0.5}).iloc[0]
    assert found["y"] == pytest.approx(0.01, abs=0.003)
    assert 0 < found["y_lower"] < 0.005


def test_a_run_listed_twice_counts_once(rigs):
    family, runs, points = rigs.fit(rigs.existing(noise=0.03)), rigs.rows(2.0, 7, noise=0.03), rigs.points(20, 5)
    once, twice = family.migrate(runs), family.migrate(pd.concat([runs, runs[:3]], ignore_index=True))
    pd.testing.assert_frame_equal(twice.predict(points), once.predict(points))
    expected = once.leave_one_out("y")["predicted"].to_numpy()
    assert twice.leave_one_out("y")["predicted"].to_numpy() == pytest.approx([*expected, *expected[:3]])


def test_one_run_beside_far_larger_relatives_has_an_interval_that_holds(rigs):
    family = rigs.fit(rigs.existing().assign(y=lambda t: 1000 * t["y"]))
    assert np.mean([rigs.judge(family.migrate(rigs.rows(2.0, 1, seed)))[1] for seed in range(6)]) > 0.9


@pytest.mark.parametrize("count", [2, 3])
@pytest.mark.parametrize("offset", [1, 3, 20])
def test_offset_relatives_of_an_output_that_spans_decades_give_no_wild_prediction(rigs, count, offset):
    def rows(count, seed, rate):
        return rigs.points(count, seed).assign(y=lambda t: np.exp(rate * (0.6 * t["a"] + 0.4 * t["b"] - 0.5)))

    existing = pd.concat(rows(25, 10 + k, 8.5 + k / 2).assign(rig=k) for k in range(3))
    family = rigs.fit(existing.assign(y=existing["y"] + offset * existing["y"].std()))
    errors = [rigs.judge(family.migrate(rows(count, seed, 9)), rows(200, 99, 9))[0] for seed in range(12)]
    assert max(errors) < 5


def test_far_from_the_data_a_guess_stays_in_bounds_and_a_known_trend_carries_on():
    family = family_of(lambda x: (0.3 + x) ** 2.5)
    far = family.migrate({"x": [1.5], "y": [9.0]}).predict({"x": [10, 30, 300]})
    assert far["y"].between(0.1, 1e7).all()  # the relative's own law gives up to 1.6e6
    x = np.linspace(0, 1, 8)
    steeper = family_of(lambda x: np.exp(4 * x)).migrate({"x": x, "y": np.exp(5 * x)})
    assert steeper.predict({"x": 1.1})["y"].iloc[0] == pytest.approx(np.exp(5.5), rel=0.03)


def test_a_pending_run_is_suggested_again_only_when_nothing_else_is_left(rigs):
    model, candidates = rigs.fit(rigs.existing(noise=0.05)).migrate(rigs.rows(2.0, 7, noise=0.05)), rigs.points(8, 3)
    first = model.suggest(4, candidates)
    then = model.suggest(5, candidates, pending=first)
    assert set(then.index[:4]) == set(candidates.index) - set(first.index)
    assert then.index.is_unique


def test_a_run_that_was_made_is_not_suggested_while_others_are_left(rigs):
    runs = rigs.rows(2.0, 6, noise=0.2)
    model = rigs.fit(rigs.existing(noise=0.2)).migrate(runs)
    candidates = pd.concat([runs, runs[:2].assign(a=lambda t: t["a"] + 0.01)], ignore_index=True)
    assert set(model.suggest(2, candidates).index) == {6, 7}


@pytest.mark.parametrize("row", [3, 11, 20])
def test_a_slip_in_the_table_of_the_only_relative_does_little_harm(rigs, row):
    clean, runs = rigs.rows(1.6, 30, 4, noise=0.02), rigs.rows(2.0, 7)
    spoilt = clean.assign(y=clean["y"].mask(clean.index == row, 10 * clean["y"]))
    errors = [rigs.judge(rigs.fit(table, process=None).migrate(runs))[0] for table in (clean, spoilt)]
    assert errors[1] < 1.5 * errors[0]


def test_a_mistyped_digit_in_an_output_far_from_zero_is_flagged(rigs):
    family = rigs.fit(rigs.existing().assign(y=lambda t: t["y"] + 101_325))
    for seed in range(4):
        runs = rigs.rows(2.0, 6, seed).assign(y=lambda t: t["y"] + 101_325 + 10 * (t.index == 3))
        assert np.flatnonzero(family.migrate(runs).leave_one_out("y")["suspect"]).tolist() == [3]


@pytest.mark.parametrize("seed", range(3))
def test_a_slip_of_a_third_of_the_spread_among_exact_runs_is_flagged(rigs, family, seed):
    runs = rigs.rows(2.0, 15, seed)
    clean = rigs.judge(family.migrate(runs.drop(index=6)))[0]
    runs.loc[6, "y"] += runs["y"].std() / 3
    model = family.migrate(runs)
    assert np.flatnonzero(model.leave_one_out("y")["suspect"]).tolist() == [6]
    assert rigs.judge(model)[0] == pytest.approx(clean)


def test_with_no_runs_the_interval_holds_and_is_not_far_wider_than_the_relatives_differ(rigs, family):
    model, points = family.migrate(), rigs.points(100, 5)
    found = model.predict(points)
    assert rigs.judge(model)[1] > 0.95
    assert (found["y_upper"] - found["y_lower"]).mean() < 10 * model.relatives(points, "y").std(axis=1).mean()


def test_one_run_far_outside_the_range_of_the_relative_gives_predictions_of_its_size():
    model = family_of(lambda x: 1 + 5 * x**0.7).migrate({"x": [40.0], "y": [70.0]})
    assert model.predict({"x": np.linspace(10, 150, 8)})["y"].between(7, 700).all()


@pytest.mark.parametrize("held", [0.5, np.nan])
def test_three_runs_find_the_trend_along_an_input_that_no_relative_varies(rigs, held):
    def with_third(table, seed):
        third = np.random.default_rng(seed).permutation(np.linspace(0, 1, len(table)))
        return table.assign(c=third, y=table["y"] + 1.2 * (third - 0.5))

    family = rigs.fit(rigs.existing().assign(c=held), inputs=["a", "b", "c"], ranges={"c": (0, 1)})
    truth = with_third(rigs.rows(2.0, 300, 99), 99)
    judged = np.array([rigs.judge(family.migrate(with_third(rigs.rows(2.0, 3, k), k)), truth) for k in range(8)])
    assert np.median(judged[:, 0]) < 0.2
    assert judged[:, 1].mean() > 0.9


def test_with_no_runs_a_configuration_amid_the_relatives_narrows_the_interval(rigs):
    family, points = rigs.fit(rigs.existing(), configuration=["size"]), rigs.points(50, 5)
    placed, unknown = family.migrate(None, {"size": 2.0}), family.migrate()
    widths = [model.predict(points).eval("y_upper - y_lower").mean() for model in (placed, unknown)]
    assert widths[0] < 0.7 * widths[1]
    assert rigs.judge(placed)[1] > 0.95
