"""Family and Model, with either method."""

import dataclasses

import joblib
import numpy as np
import pandas as pd
import pytest

from similitude import Family, SimilitudeError, read_table
from similitude.combustor import crocco, duct


def test_predictions_keep_the_index_and_bracket_the_value(model, points):
    found = model.predict(points)
    ends = ("", "_lower", "_upper")
    assert list(found) == [*(name + end for name in ("thrust", "heat") for end in ends), "extrapolates"]
    assert found.index.equals(points.index)
    assert found["thrust"].to_numpy() == pytest.approx(points["thrust"].to_numpy(), rel=0.1)
    narrow = model.predict(points, level=0.5)
    assert (found["heat_lower"] < narrow["heat_lower"]).all()
    assert (narrow["heat"] < narrow["heat_upper"]).all()
    assert model.predict(points.iloc[:0]).shape == (0, 7)


def test_evaluate_and_gradient_agree_with_predict(model, points):
    array = points[model.inputs].assign(blade=points["blade"].map({"thick": 0, "thin": 1})).to_numpy(dtype=float)
    assert model.evaluate(array) == pytest.approx(model.predict(points)[model.outputs].to_numpy())
    assert model.evaluate(array[3]) == pytest.approx(model.evaluate(array)[3])
    slope = model.gradient(points)["heat", "speed"].to_numpy()
    assert slope == pytest.approx(4 * points["speed"].to_numpy(), rel=0.1)


def test_extrapolation_is_flagged_outside_the_ranges_and_off_the_beaten_track(model, points):
    assert not model.predict(points.assign(speed=2.0))["extrapolates"].iloc[5:10].any()
    assert model.predict(points.assign(speed=3.5))["extrapolates"].all()
    a = np.linspace(0, 1, 40)
    diagonal = Family.fit({"a": a, "b": a + 0.03 * np.sin(40 * a), "y": a}, inputs=["a", "b"], outputs=["y"]).migrate()
    assert list(diagonal.predict({"a": [0.5, 0.1], "b": [0.5, 0.9]})["extrapolates"]) == [False, True]


def test_a_run_may_lack_outputs(family, runs, points):
    gappy = runs.assign(heat=runs["heat"].mask(runs.index < 3))
    gappy.loc[99] = [np.nan, np.nan, None, np.nan, np.nan]
    found = family.migrate(gappy).predict(points)
    assert found["thrust"].equals(family.migrate(runs).predict(points)["thrust"])
    assert found["heat"].equals(family.migrate(runs.iloc[3:]).predict(points)["heat"])
    assert list(family.migrate(gappy).leave_one_out("heat").index) == [3, 4, 5, 6, 7]


def test_suggestions_are_distinct_rows_of_the_candidates_in_any_order(model, points):
    picked = model.suggest(4, candidates=points)
    pd.testing.assert_frame_equal(picked, points.loc[picked.index])
    assert picked.index.is_unique
    assert list(model.suggest(4, candidates=points[::-1]).index) == list(picked.index)
    assert picked.index[0] not in model.suggest(2, points, pending=picked.iloc[:1]).index
    assert picked.index[0] not in model.suggest(2, points, cost=np.where(points.index == picked.index[0], 1e9, 1)).index


def test_free_suggestions_lie_in_the_ranges_from_no_runs(family, existing):
    picked = family.migrate(pd.DataFrame()).suggest(5)
    assert len(picked.drop_duplicates()) == 5
    assert picked["speed"].between(existing["speed"].min(), existing["speed"].max()).all()
    assert set(picked["blade"]) <= {"thin", "thick"}


def test_nothing_can_change_a_family_or_a_model(existing, roles, runs, points):
    table = existing.copy()
    family = Family.fit(table, **roles)
    model = family.migrate(runs)
    before = model.predict(points)
    table["thrust"], runs["thrust"] = 0.0, 0.0
    pd.testing.assert_frame_equal(model.predict(points), before)
    assert family.existing["thrust"].equals(existing["thrust"])
    for frozen in (family, model):
        with pytest.raises(dataclasses.FrozenInstanceError):
            frozen.method = "other"


def test_celsius_and_kelvin_give_the_same_model(existing, roles, runs, points):
    kelvin = Family.fit(existing.assign(heat=existing["heat"] + 273.15), **roles | {"units": {"heat": "K"}})
    found = kelvin.migrate(runs.assign(heat=runs["heat"] + 273.15)).predict(points)["heat"] - 273.15
    assert found.to_numpy() == pytest.approx(Family.fit(existing, **roles).migrate(runs).predict(points)["heat"])


def test_runs_read_in_other_units_are_converted(family, runs, points, tmp_path):
    def saved(unit):
        runs.assign(thrust=runs["thrust"] / 1000).rename(columns={"thrust": f"thrust [{unit}]"}).to_csv(
            path, index=False
        )
        return read_table(path)

    path = tmp_path / "runs.csv"
    found = family.migrate(saved("kN")).predict(points)["thrust"]
    assert found.to_numpy() == pytest.approx(family.migrate(runs).predict(points)["thrust"], rel=1e-4)
    with pytest.raises(SimilitudeError, match="'thrust'"):
        family.migrate(saved("K"))


@pytest.mark.parametrize("with_table", [False, True])
def test_a_function_can_be_the_base(with_table):
    phi = np.linspace(0.1, 0.8, 30)
    table = pd.DataFrame({"phi": phi, "area_ratio": 3.0, "recovery": duct({"phi": phi}, area_ratio=3.0)["recovery"]})
    family = Family.fit(
        table if with_table else None,
        inputs=["phi"],
        outputs=["recovery"],
        configuration=["area_ratio"],
        ranges={"phi": (0.1, 0.8)},
        base=crocco,
    )
    truth = pd.DataFrame({"phi": phi, "recovery": duct({"phi": phi}, area_ratio=2.0)["recovery"]})
    model = family.migrate(truth.iloc[[0, 10, 20, 29]], {"area_ratio": 2.0})
    assert model.predict(truth)["recovery"].to_numpy() == pytest.approx(truth["recovery"], rel=0.003)


def test_a_dask_cluster_gives_the_same_model(family, existing, roles, runs):
    from distributed import Client, LocalCluster

    cluster = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with cluster, Client(cluster) as client, joblib.parallel_config(backend="dask"):
        client.get_task_stream()
        spread = Family.fit(existing, **roles, method=family.method).migrate(runs)
        assert client.get_task_stream()
    assert spread.hash == family.migrate(runs).hash


def changed(table, row, name, value):
    table = table.astype({name: object})
    table.loc[row, name] = value
    return table


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t: t.drop(columns="speed"), "no column 'speed'"),
        (lambda t: t.rename(columns={"thrust": "Thrust"}), "Did you mean 'Thrust'"),
        (lambda t: changed(t, 3, "speed", "1,5"), "'speed'.*'1,5' in row 3"),
        (lambda t: changed(t, 3, "thrust", np.inf), "'thrust'.*'inf' in row 3"),
        (lambda t: changed(t, 3, "angle", np.nan), "'angle'.*empty in row 3"),
        (lambda t: pd.concat([t, t["angle"]], axis=1), "more than one column named 'angle'"),
        (lambda t: t.to_numpy(), "must be a DataFrame"),
    ],
)
def test_bad_tables_are_refused_by_column_and_row(family, existing, roles, runs, spoil, message):
    with pytest.raises(ValueError, match=message):
        Family.fit(spoil(existing), **roles)
    with pytest.raises(ValueError, match=message):
        family.migrate(spoil(runs))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method": "bayes"}, "Did you mean 'bayesian'"),
        ({"options": {"screenin": False}}, "Did you mean 'screening'"),
        ({"outputs": ["thrust", "speed"]}, "'speed' is named twice"),
        ({"configuration": ["speed"], "inputs": ["angle"]}, "'speed' varies within process"),
        ({"ranges": {"speed": (3, 1)}}, "range of 'speed'"),
        ({"uncertainty": {"thrust": -1}}, "uncertainty of 'thrust'"),
        ({"process": "fans"}, "Did you mean 'fan'"),
    ],
)
def test_bad_settings_are_refused_with_a_remedy(existing, roles, settings, message):
    with pytest.raises(SimilitudeError, match=message):
        Family.fit(existing, **roles | settings)


def test_bad_questions_are_refused(family, model, points):
    for ask, message in (
        (lambda: model.predict(points.assign(blade="thinn")), "Did you mean 'thin'"),
        (lambda: model.predict(points, level=95), "such as 0.95"),
        (lambda: model.suggest(41, points), "only 40 candidates"),
        (lambda: model.evaluate([1, 2]), "for each of the inputs"),
        (lambda: family.migrate(configuration={"sise": 2}), "Did you mean 'size'"),
    ):
        with pytest.raises(SimilitudeError, match=message):
            ask()


@pytest.mark.parametrize("inputs", [["a"], ["a", "b"]])
def test_very_many_points_get_the_answers_that_a_few_get(inputs):
    a = np.geomspace(1, 1e4, 20)
    family = Family.fit({"a": a, "b": np.sin(a), "y": np.log(a) ** 2 + 1}, inputs=inputs, outputs=["y"])
    model = family.migrate({"a": a[::6], "b": np.sin(a[::6]), "y": np.log(2 * a[::6]) ** 2})
    many = pd.DataFrame({"a": np.random.default_rng(0).uniform(1, 1.2e4, 90_000), "b": 0.0})
    few = pd.concat([many.nsmallest(100, "a"), many.head(100)])
    pd.testing.assert_frame_equal(model.predict(many).loc[few.index], model.predict(few), rtol=1e-6)


def test_an_input_that_spans_decades_has_a_true_gradient_and_a_close_edge_at_its_low_end():
    x = np.geomspace(1e3, 1e7, 40)
    model = Family.fit({"x": x, "y": np.log(x)}, inputs=["x"], outputs=["y"]).migrate()
    assert model.predict({"x": [-5, 950, 1.01e7]})["extrapolates"].tolist() == [True, False, False]
    low, high = model.predict({"x": [1080, 1120]})["y"]
    assert model.gradient({"x": 1100}).iloc[0, 0] == pytest.approx((high - low) / 40, rel=0.01)


def test_a_mistyped_unit_key_and_decimal_commas_are_refused():
    table = {"speed": ["1,5", "2,5", "3,5", "4,5"], "heat": [20.0, 25, 31, 38]}
    with pytest.raises(SimilitudeError, match="'1,5'"):
        Family.fit(table, inputs=["speed"], outputs=["heat"])
    with pytest.raises(SimilitudeError, match="Did you mean 'heat'"):
        Family.fit(table | {"speed": [1, 2, 3, 4]}, inputs=["speed"], outputs=["heat"], units={"Heat": "degC"})
