import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2

from similitude import Family, SimilitudeError
from similitude.campaign import Space, plan_verification, verify


@pytest.fixture
def missed_by(model, points):
    """Fresh runs that differ from the model by exactly these errors."""

    def runs(errors, seed=3):
        table = points(len(errors), seed)
        return table.assign(y=model.predict(table)["y"] + errors)

    return runs


def test_the_bounds_are_those_of_chi_square(model, missed_by):
    runs = missed_by([0.1, -0.1] * 4)
    result = verify(model, runs, 0.2, region=runs)
    finding = result.outputs["y"]
    assert (result.model, result.verdict, finding.runs) == (model.hash, "pass", 8)
    expected = [0.5 * np.sqrt(8 / chi2.ppf(chance, 8)) for chance in (0.9, 0.1)]
    assert [finding.error, finding.lower, finding.upper] == pytest.approx([0.5, *expected])


@pytest.mark.parametrize(
    ("errors", "tolerance", "verdict"),
    [
        ([], "1", "too few runs"),
        ([0, 0], "1", "too few runs"),
        ([0.1] * 3, "1", "pass"),
        ([0.9] * 5, "1", "too few runs"),
        ([1.1] * 5, "1", "too few runs"),
        ([2] * 5, "1", "fail"),
        ([0.1] * 9 + [1.01], "1 worst case", "fail"),
        ([0.1] * 6, "1 worst case", "pass"),
        ([0.9] * 20, "1 worst case", "too few runs"),
        ([0.9] * 45, "1 worst case", "pass"),
    ],
)
def test_verdicts(model, missed_by, errors, tolerance, verdict):
    assert verify(model, missed_by(np.array(errors, dtype=float)), tolerance).verdict == verdict


def test_a_model_just_outside_its_tolerance_seldom_passes(model, missed_by):
    random, region = np.random.default_rng(0), model.runs.head(3) + 0.01
    verdicts = [verify(model, missed_by(random.normal(0, 1.05, 6)), 1, region).verdict for _ in range(100)]
    assert verdicts.count("pass") <= 12


def test_seen_runs_are_refused_though_renamed_and_rounded(model, missed_by):
    copy = model.runs.iloc[[4]].round(6).set_axis(["typed again"])
    with pytest.raises(SimilitudeError, match=r"fitted to 1 of these 6 runs.*typed again"):
        verify(model, pd.concat([missed_by(np.zeros(5)), copy]), 1)


def test_repeats_of_fitted_settings_can_fail_a_model_but_not_pass_it(model):
    runs = model.runs
    result = verify(model, runs.assign(y=runs["y"] + 0.001), 1)
    assert (result.verdict, len(result.repeats)) == ("too few runs", len(runs))
    assert verify(model, runs.assign(y=runs["y"] + 3), 1).verdict == "fail"


def test_repeats_count_where_the_rig_has_no_other_settings(family, measure):
    grid = Space(levels={"x": [0, 0.5, 1], "z": [0, 1]}).settings(family.migrate())
    assert verify(family.migrate(measure(grid)), measure(grid, noise=0.01), 0.1, grid).verdict == "pass"


def test_one_new_setting_measured_many_times_is_one_setting(model, missed_by):
    assert verify(model, pd.concat([missed_by([0.01])] * 10), 1).verdict == "too few runs"


def test_full_scale_is_that_of_the_region_and_not_of_the_runs(model, points):
    low = points(4) / 10
    finding = verify(model, low.assign(y=model.predict(low)["y"] + 0.1), "10 % of full scale").outputs["y"]
    assert finding.error == pytest.approx(1 / model.predict(points(2000))["y"].max(), rel=0.02)


def test_a_mistyped_output_column_is_named(model, missed_by):
    with pytest.raises(SimilitudeError, match="Did you mean 'Y'"):
        verify(model, missed_by([0, 0, 0]).rename(columns={"y": "Y"}), 1)


def test_runs_where_the_model_is_surest_earn_a_wider_bound(family, measure, points):
    corner = points(12) * 0.6
    model = family.migrate(measure(corner.head(6)))
    checks = measure(corner.tail(6), noise=0.01)
    own, whole = (verify(model, checks, 0.05, region).outputs["y"] for region in (checks, points(200)))
    assert own.error == whole.error
    assert 1.2 * own.upper < whole.upper <= 2.001 * own.upper


def test_repeats_that_were_not_achieved_exactly_cannot_pass_a_model(family, measure):
    def rippled(table):
        return table.assign(y=measure(table)["y"] + 0.5 * np.sin(9 * table["x"] * table["z"] + 1))

    made = family.schema.sample(10)
    repeats = made + 0.003 * np.random.default_rng(0).normal(size=made.shape)
    result = verify(family.migrate(rippled(made)), rippled(repeats), "3 %")
    assert (result.verdict, len(result.repeats)) == ("too few runs", 10)


def test_the_verdict_names_an_input_that_its_runs_never_varied(model, measure):
    space = Space(expected={"z": 0.4}, steps={"z": 0.25})
    result = verify(model, measure(plan_verification(model, 6, space)), "5 %", space.region(model))
    assert result.verdict == "pass"
    assert str(result).endswith("covers z only at 0.4, where these runs were made, and not the region's 0 to 1.")
    assert len(result.uncovered) == 1
    assert verify(model, measure(plan_verification(model, 6)), "5 %").uncovered == ()


def test_the_verdict_names_the_categories_that_its_runs_lack(existing):
    table = existing.assign(z=existing["z"].rank(method="dense").map({1: "air", 2: "H2", 3: "CH4", 4: "N2"}))
    model = Family.fit(table, inputs=["x", "z"], outputs=["y"], process="process").migrate()
    runs = pd.DataFrame({"x": [0.1, 0.5, 0.9], "z": ["air", "H2", "air"], "y": 4.0})
    region = Space(levels={"z": ["air", "H2", "N2"]}).region(model)
    [sentence] = verify(model, runs, 1, region).uncovered
    assert "does not cover z = N2, which" in sentence


def test_the_verdict_names_the_runs_that_lack_an_output(existing, measure, points):
    family = Family.fit(existing.assign(w=existing["y"]), inputs=["x", "z"], outputs=["y", "w"], process="process")
    runs = measure(points(6)).assign(w=lambda table: table["y"].drop([1, 4]))
    assert verify(family.migrate(), runs, 1).uncovered == ("w was not tested at the runs that lack it: 1, 4.",)


def test_a_reading_of_zero_under_a_share_of_the_reading_is_explained(model, missed_by):
    assert "y: fail. A reading is zero" in str(verify(model, missed_by(np.zeros(4)).assign(y=0.0), "2 %"))


def test_runs_outside_the_region_neither_pass_nor_fail_a_model(model, missed_by):
    runs, region = missed_by([0.001, -0.001] * 15), Space(ranges={"x": [0.6, 1]}).region(model)
    inside, outside = runs[runs["x"] > 0.6], runs[runs["x"] < 0.5]
    assert verify(model, outside, 0.2).verdict == "pass"
    result = verify(model, outside, 0.2, region)
    assert (result.verdict, "Runs outside the region" in str(result)) == ("too few runs", True)
    mixed = pd.concat([inside, outside.assign(y=50)])
    assert verify(model, mixed, 0.2, region).outputs == verify(model, inside, 0.2, region).outputs
