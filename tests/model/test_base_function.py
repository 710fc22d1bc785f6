import math

import numpy as np
import pandas as pd
import pytest

from similitude import Family, SimilitudeError

POINTS = pd.DataFrame({"x": [0.1, 0.45]})


def curves(points):
    return pd.DataFrame({"y": 2 + np.sin(3 * points["x"]), "z": 10 + 5 * points["x"] ** 2})


def family_of(base, **changes):
    return Family.fit(base=base, **{"inputs": ["x"], "outputs": ["y", "z"], "ranges": {"x": (0, 1)}} | changes)


def in_newtons(points):
    results = curves(points) * [1000, 1]
    results.attrs["units"] = {"y": "N"}
    return results


@pytest.mark.parametrize(
    "base",
    [
        lambda p: (curves(p)["y"], curves(p)["z"]),
        lambda p: curves(p).to_numpy().T,
        lambda p: curves(p).to_numpy().tolist(),
        lambda p: curves(p.sort_values("x")),
        lambda p: dict(curves(p.sort_values("x"))),
        lambda p: np.ma.masked_equal(curves(p).where(p.index.to_series() % 2 == 0, 5.0), 5.0),
        in_newtons,
    ],
)
def test_every_form_of_answer_is_matched_to_its_points(base):
    predicted = family_of(base, units={"y": "kN"}).migrate().predict(POINTS)
    np.testing.assert_allclose(predicted[["y", "z"]], curves(POINTS), rtol=0.02)


def test_a_sorted_series_is_matched_by_its_index():
    model = family_of(lambda p: curves(p)["y"].sort_values(), outputs=["y"]).migrate()
    np.testing.assert_allclose(model.predict(POINTS)["y"], curves(POINTS)["y"], rtol=0.02)


@pytest.mark.parametrize(
    ("base", "message"),
    [
        (lambda p: p.join(curves(p)).sort_values("x", ignore_index=True), "'x' in another order"),
        (lambda p: curves(p).to_numpy().ravel(order="F"), "for each of the 70 rows"),
        (lambda p: curves(p)[p["x"] < 0.5], "NaN where it has no answer"),
        (lambda p: curves(p).rename(columns={"z": "Z"}), "Did you mean 'Z'"),
        (lambda p: curves(p) * np.nan, "no answer at any"),
        (lambda p: np.emath.sqrt(curves(p).to_numpy() - 2.5), "not a finite number"),
        (POINTS, "must be a function"),
    ],
)
def test_an_answer_that_cannot_be_used_is_refused_even_beside_a_table(base, message):
    with pytest.raises(SimilitudeError, match=message):
        family_of(base, existing=POINTS.join(curves(POINTS)))


@pytest.mark.parametrize("count", [0, -3, 2.5, "many"])
def test_the_number_of_points_is_checked(count):
    with pytest.raises(SimilitudeError, match="base_runs"):
        family_of(curves, base_runs=count)


def test_a_function_of_one_point_is_told_what_it_gets():
    with pytest.raises(TypeError, match="all the rows at once"):
        family_of(lambda p: math.sin(p["x"]))


def test_an_unknown_configuration_is_not_passed_on():
    with pytest.raises(SimilitudeError, match="needs the new process's 'size'"):
        family_of(curves, configuration=["size"]).migrate(None, {"size": None})


def test_points_without_an_answer_extrapolate():
    model = family_of(lambda p: curves(p).where(p["x"] < 0.5)).migrate()
    assert model.predict({"x": [0.3, 0.8]})["extrapolates"].tolist() == [False, True]


def test_one_output_of_an_array_can_be_kept():
    model = family_of(lambda p: curves(p).to_numpy()).only("z").migrate()
    np.testing.assert_allclose(model.predict(POINTS)["z"], curves(POINTS)["z"], rtol=0.02)


def test_categories_arrive_as_the_user_wrote_them():
    given = []

    def base(points):
        given.append(points)
        return curves(points)

    existing = POINTS.join(curves(POINTS)).assign(cooled=[True, False], blades=pd.Categorical([2, 3]))
    family_of(base, existing=existing, inputs=["x", "cooled", "blades"])
    family_of(base, inputs=["x", "cooled"], ranges={"x": (0, 1), "cooled": [False, True]})
    assert set(given[0]["blades"]) == {2, 3}
    assert all(points["cooled"].dtype == bool and points["cooled"].nunique() == 2 for points in given)
