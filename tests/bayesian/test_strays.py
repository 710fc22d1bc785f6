"""Readings at zero or across it, in an output that spans decades."""

import numpy as np
import pandas as pd
import pytest

from similitude import load
from similitude.methods.bayesian.strays import linearised, side_of_relatives


def rows(rigs, count, seed, rate=14.0):
    return rigs.points(count, seed).assign(y=lambda t: np.exp(rate * (0.6 * t["a"] + 0.4 * t["b"] ** 2 - 1)))


def relatives(rigs):
    return pd.concat([rows(rigs, 30, 10 + k, 12.5 + 1.2 * k).assign(rig=k) for k in range(3)], ignore_index=True)


def with_least(table, reading):
    return table.assign(y=table["y"].mask(table["y"] == table["y"].min(), reading))


def relative_error(rigs, model):
    truth = rows(rigs, 200, 99).query("y > 0.001")
    return np.abs(model.predict(truth[["a", "b"]])["y"] / truth["y"] - 1).mean()


@pytest.mark.parametrize("reading", [0.0, -3e-5])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_stray_among_the_relatives_costs_little(rigs, reading, sign):
    existing = with_least(relatives(rigs), reading)
    family = rigs.fit(existing.assign(y=sign * existing["y"]))
    truth = rows(rigs, 200, 99).query("y > 0.001")
    for seed in range(3):
        runs = rows(rigs, 5, seed)
        found = family.migrate(runs.assign(y=sign * runs["y"])).predict(truth[["a", "b"]])["y"]
        assert np.abs(sign * found / truth["y"] - 1).mean() < 0.02


@pytest.mark.parametrize("reading", [0.0, -3e-5])
def test_a_stray_among_the_runs_costs_little_and_lies_in_its_interval(rigs, reading):
    family, corner = rigs.fit(relatives(rigs)), pd.DataFrame({"a": [0.02], "b": [0.05], "y": [reading]})
    for seed in range(3):
        model = family.migrate(pd.concat([rows(rigs, 5, seed), corner], ignore_index=True))
        found = model.predict(corner[["a", "b"]]).iloc[0]
        assert relative_error(rigs, model) < 0.05
        assert found["y_lower"] <= reading <= found["y_upper"]
        assert (found["y_lower"] == 0) == (reading == 0)
        assert not model.leave_one_out("y")["suspect"].any()


def test_a_model_with_strays_follows_the_unit_and_survives_saving(rigs, tmp_path):
    existing, runs = with_least(relatives(rigs), -3e-5), with_least(rows(rigs, 16, 1), -2e-5)
    points, model = rigs.points(30, 5), rigs.fit(existing).migrate(runs)
    in_other_unit = rigs.fit(existing.assign(y=1e6 * existing["y"])).migrate(runs.assign(y=1e6 * runs["y"]))
    columns = ["y", "y_lower", "y_upper"]
    expected = model.predict(points)[columns].to_numpy()
    assert in_other_unit.predict(points)[columns].to_numpy() / 1e6 == pytest.approx(expected, abs=3e-4)
    model.save(tmp_path / "model.json")
    assert (load(tmp_path / "model.json").predict(points)[columns].to_numpy() == expected).all()
    left_out = model.leave_one_out("y")
    assert runs["y"].between(left_out["lower"], left_out["upper"]).mean() > 0.85


def test_a_sensor_that_dropped_out_is_flagged(rigs):
    family = rigs.fit(rigs.existing())
    for seed in range(4):
        runs = rigs.rows(2.0, 3, seed)
        runs.loc[2, "y"] = 0.0
        assert family.migrate(runs).leave_one_out("y")["suspect"].tolist() == [False, False, True]


def test_the_linearised_density_is_that_of_the_noise_for_a_small_output_and_the_logarithm_for_a_large_one():
    u, noise, expected = np.array([-0.8, 0.0, 0.6, 1e6]), np.ones(4), np.array([0.01, 0.5, 0.02, 3e6])
    logs, sizes = linearised(u, noise, expected)
    assert ((logs - np.log(expected)) * sizes)[:3] == pytest.approx((u - expected)[:3])
    assert logs[3] == pytest.approx(np.log(u[3]), abs=1e-11)


@pytest.mark.parametrize(
    ("tables", "side"),
    [
        ([[-0.01, 0.1, 1, 10], [0, 0.2, 1, 20]], 1),
        ([[0.01, -0.1, -1, -10]], -1),
        ([[-3, 0.1, 1, 10]], 0),  # it truly changes sign
        ([[1, 10, 1000], [-1, -2, -3]], 0),  # small beside the other process, but no stray
        ([[0, 1, 2, 3, 4]], 0),  # a line from zero
        ([[0, 0, 0, 1, 40]], 0),
    ],
)
def test_which_relatives_have_a_logarithm(tables, side):
    assert side_of_relatives([np.array(table, dtype=float) for table in tables]) == side
