import numpy as np
import pandas as pd
import pytest

from similitude import Family, SimilitudeError

X = np.linspace(0, 1, 8)
EXISTING = pd.concat(pd.DataFrame({"x": X, "y": s * (1 + X**2), "z": s + X, "size": s, "rig": s}) for s in (1, 2, 3))
RUNS = pd.DataFrame({"x": [0.2, 0.5, 0.9], "y": [2.6, 3.125, 4.525]})


def fit(existing=EXISTING, **changes):
    roles = {"inputs": ["x"], "outputs": ["y", "z"], "process": "rig", "configuration": ["size"]}
    return Family.fit(existing, **roles | changes)


def with_kinds(*kinds, **changes):
    return fit(EXISTING.assign(kind=pd.Categorical(list(kinds) * (24 // len(kinds)))), inputs=["x", "kind"], **changes)


def in_units(table, **units):
    table.attrs["units"] = units
    return table


@pytest.mark.parametrize(
    ("unit", "written", "expected"),
    [
        ("kPa", {"y": "Pa", "u": "Pa"}, 0.002),
        ("kPa", {"y": "Pa"}, 0.002),
        ("kPa", {"y": "kPa", "u": "bar"}, 200),
        ("kPa", {"y": "kPa", "u": "%"}, 0.052),
        ("degC", {"y": "degF", "u": "degF"}, 2 / 1.8),
        ("%", {"y": "%", "u": "%"}, 2),
    ],
)
def test_a_column_of_uncertainties_is_converted(unit, written, expected):
    family = fit(units={"y": unit})
    model = family.migrate(in_units(RUNS.assign(u=2.0), **written), uncertainty={"y": "u"})
    assert model.measured.sd[0, 0] == pytest.approx(expected)


def test_the_existing_uncertainties_are_converted_too():
    in_pascals = in_units(EXISTING.assign(y=EXISTING["y"] * 1000, u=50.0), y="Pa", u="Pa")
    found = fit(in_pascals, units={"y": "kPa"}, uncertainty={"y": "u"}).migrate(RUNS).predict(RUNS)
    expected = fit(units={"y": "kPa"}, uncertainty={"y": 0.05}).migrate(RUNS).predict(RUNS)
    np.testing.assert_allclose(found["y_upper"], expected["y_upper"], rtol=1e-3)


def test_an_uncertainty_of_another_dimension_is_refused():
    with pytest.raises(SimilitudeError, match="'u' of the runs, the uncertainty of 'y'"):
        fit(units={"y": "kPa"}).migrate(in_units(RUNS.assign(u=2.0), u="m"), uncertainty={"y": "u"})


def test_a_measured_configuration_may_scatter():
    assert fit().migrate(RUNS.assign(size=[2.51, 2.49, 2.5])).configuration == {"size": 2.5}


def test_runs_of_two_configurations_are_refused():
    family, runs = fit(), RUNS.assign(size=[1, 1, 3])
    with pytest.raises(SimilitudeError, match="'size' varies within the runs"):
        family.migrate(runs)
    assert family.migrate(runs, pd.Series({"size": 2})).configuration == {"size": 2}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"configuration": 2.0}, "by column"),
        ({"configuration": {"size": [1, 2]}}, "a single value"),
        ({"uncertainty": "1%"}, "by column"),
    ],
)
def test_arguments_of_the_wrong_shape_are_named(arguments, message):
    with pytest.raises(SimilitudeError, match=message):
        fit().migrate(RUNS, **arguments)


@pytest.mark.parametrize("stated", [1, (None, 1)])
def test_a_range_needs_both_ends(stated):
    with pytest.raises(SimilitudeError, match="The range of 'x'"):
        fit(ranges={"x": stated})


@pytest.mark.parametrize(
    ("kinds", "written", "message"),
    [(("a", "b"), "A", "Write 'a'"), ((True, False), 1, "Write 'True'"), (("a", "b"), " ", "is empty in row 0")],
)
def test_another_spelling_is_not_a_new_level(kinds, written, message):
    with pytest.raises(SimilitudeError, match=message):
        with_kinds(*kinds).migrate(RUNS.assign(kind=written))


def test_a_level_named_in_the_ranges_may_differ_by_its_case():
    model = with_kinds("CO", "H2", ranges={"kind": ["Co"]}).migrate(RUNS.assign(kind="Co"))
    assert set(model.runs["kind"]) == {"Co"}


def test_a_configuration_in_another_spelling_is_refused():
    family = fit(EXISTING.assign(fuel=np.where(EXISTING["size"] > 1, "H2", "CH4")), configuration=["fuel"])
    assert family.migrate(RUNS.assign(fuel="H2")).configuration == {"fuel": "H2"}
    with pytest.raises(SimilitudeError, match="Write 'H2'"):
        family.migrate(RUNS, {"fuel": "h2"})


def test_booleans_that_a_relative_lacks_are_still_a_category():
    cooled = np.array([True, False] * 8 + [None] * 8)
    assert fit(EXISTING.assign(cooled=cooled), inputs=["x", "cooled"]).schema.inputs[1].levels == ("False", "True")


@pytest.mark.parametrize("kinds", [(True, False), (2, 3), ("01", "02"), ("2", "many")])
def test_suggested_levels_keep_their_type(kinds):
    assert set(with_kinds(*kinds).migrate().suggest(4)["kind"]) == set(kinds)


def test_a_single_level_is_evaluated_as_it_is_predicted():
    model = with_kinds("a", method="staged").migrate(RUNS.assign(kind="a"))
    assert model.evaluate([0.3, 0])[0] == pytest.approx(model.predict({"x": 0.3, "kind": "a"})["y"][0], rel=1e-12)


def test_a_series_of_costs_is_matched_by_its_index():
    cost = pd.Series(np.where(np.arange(8) == 5, 1e-6, 1)).sort_values()
    assert list(fit().migrate(RUNS).suggest(1, {"x": X}, cost=cost).index) == [5]
