import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from similitude import Family, SimilitudeError, read_table
from similitude.adapters.sklearn import MigrationRegressor


@parametrize_with_checks([MigrationRegressor()])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.fixture(scope="module")
def rigs():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"rig": np.repeat([1, 2, 3], 24), "x": random.random(72), "fuel": ["a", "b"] * 36})
    table["y"] = (2 + np.sin(9 * table.x) + (table.fuel == "b")) * random.normal(1 + table.rig / 10, 0.003)
    table["z"] = table.x * random.normal(table.rig, 0.003)
    return Family.fit(table[:48], inputs=["x", "fuel"], outputs=["y", "z"], process="rig"), table[48:60]


def test_it_is_the_migrated_model_by_name_or_by_position(rigs):
    family, runs = rigs
    expected = family.migrate(runs).predict(runs, level=0.8)
    named = MigrationRegressor(family).fit(runs[["fuel", "x"]], runs[["z", "y"]])
    np.testing.assert_allclose(named.predict(runs[["fuel", "x"]]), expected[["z", "y"]])
    x = runs[["x", "fuel"]].to_numpy()
    lower, upper = MigrationRegressor(family).fit(x, runs[["y", "z"]].to_numpy()).predict_interval(x, 0.8)
    np.testing.assert_allclose(np.hstack([lower, upper]), expected[["y_lower", "z_lower", "y_upper", "z_upper"]])


def test_it_cross_validates(rigs):
    family, runs = rigs
    assert cross_val_score(MigrationRegressor(family), runs[["x", "fuel"]], runs[["y", "z"]], cv=2).min() > 0.9


def test_columns_that_do_not_fit_the_family(rigs):
    family, runs = rigs
    with pytest.raises(SimilitudeError, match="each of the family's outputs"):
        MigrationRegressor(family).fit(runs[["x", "fuel"]], runs["y"])
    with pytest.raises(SimilitudeError, match="each of the family's inputs"):
        MigrationRegressor(family).fit(runs[["x"]].to_numpy(), runs[["y", "z"]])


@pytest.mark.parametrize("target", ["F", ["F"], "load"])
def test_tables_in_other_units_are_converted(tmp_path, target):
    t = np.linspace(0, 100, 15)
    old = pd.DataFrame({"T": t, "F": 500 + t**1.5})
    family = Family.fit(old, inputs=["T"], outputs=["F"], units={"T": "degC", "F": "N"})
    runs = old[::3].assign(F=1.2 * old["F"])
    saved = pd.DataFrame({"T [K]": runs["T"] + 273.15, "F [kN]": runs["F"] / 1000, "load [kN]": runs["F"] / 1000})
    saved.to_csv(tmp_path / "runs.csv", index=False)
    table = read_table(tmp_path / "runs.csv")
    regressor = MigrationRegressor(family).fit(table[["T"]], table[target])
    for points in (table, runs):
        np.testing.assert_allclose(regressor.predict(points[["T"]]).ravel(), runs["F"], rtol=0.01)
