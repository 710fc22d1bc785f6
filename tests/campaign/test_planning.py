import numpy as np
import pandas as pd
import pytest

from similitude import Family, SimilitudeError
from similitude.campaign import Space, advise, loop, plan, plan_verification, rehearse, review, verify

GRID = Space(levels={"x": [0, 0.5, 1], "z": [0, 1]})


def settings(table):
    return set(zip(table["x"], table["z"], strict=True))


def test_a_plan_from_no_runs_is_ranked_and_carries_the_predictions(either_family):
    model = either_family.migrate()
    sheet = plan(model, 5)
    predicted = model.predict(sheet)
    assert list(sheet["rank"]) == [1, 2, 3, 4, 5]
    assert len(settings(sheet)) == 5
    assert np.allclose(sheet[["y_predicted", "y_lower", "y_upper"]], predicted[["y", "y_lower", "y_upper"]])


@pytest.mark.parametrize("planner", [plan, plan_verification])
def test_ranges_steps_levels_and_limits_hold(either_family, planner):
    space = Space(ranges={"x": (0.15, 0.8)}, steps={"x": 0.1}, levels={"z": [0.2, 0.9]}, limits=["x + z <= 1.3"])
    sheet = planner(either_family.migrate(), 8, space)
    assert set(sheet["x"]) <= {0.15, 0.25, 0.35, 0.45, 0.55, 0.65, 0.75}
    assert set(sheet["z"]) <= {0.2, 0.9}
    assert (sheet["x"] + sheet["z"] <= 1.3).all()
    assert len(settings(sheet)) == 8


def test_a_limit_that_leaves_a_sliver_is_met(model):
    sheet = plan(model, 4, Space(limits=[lambda table: abs(table["x"] - table["z"]) < 0.002]))
    assert len(sheet) == 4
    assert (abs(sheet["x"] - sheet["z"]) < 0.002).all()


def test_categories_are_planned_within_their_levels(existing):
    table = existing.assign(z=existing["z"].rank(method="dense").map({1: "air", 2: "H2", 3: "CH4", 4: "N2"}))
    model = Family.fit(table, inputs=["x", "z"], outputs=["y"], process="process").migrate()
    sheet = plan(model, 6, Space(levels={"z": ["H2", "CH4"]}, limits=['z != "H2" or x < 0.5'], slow=["z"]))
    assert set(sheet["z"]) == {"H2", "CH4"}
    assert (sheet.loc[sheet["z"] == "H2", "x"] < 0.5).all()
    assert (sheet["z"] != sheet["z"].shift()).sum() == 2


def test_an_input_that_cannot_be_set_is_planned_at_its_expected_value_but_judged_over_its_range(model):
    space = Space(expected={"z": 0.4})
    assert set(plan(model, 3, space)["z"]) == {0.4}
    assert np.ptp(space.region(model)["z"]) == 1


def test_dear_settings_are_avoided(family):
    model = family.migrate()
    assert (plan(model, 5)["x"] > 0.5).any()
    sheet = plan(model, 5, Space(cost="1 + 1000 * (x > 0.5)"))
    assert (sheet["x"] <= 0.5).all()
    assert list(sheet["run_cost"]) == [1] * 5


def test_a_slow_continuous_input_takes_few_values_in_one_sweep(model):
    sheet = plan(model, 9, Space(slow=["z"]))
    assert sheet["z"].nunique() <= 3
    assert sheet["z"].is_monotonic_increasing or sheet["z"].is_monotonic_decreasing
    assert sorted(sheet["rank"]) == list(range(1, 10))


def test_the_sweep_starts_where_the_rig_was_left(family, measure):
    for left in (0.0, 1.0):
        model = family.migrate(measure(pd.DataFrame({"x": [0.3], "z": [left]})))
        assert plan(model, 6, Space(levels=GRID.levels, slow=["z"]))["z"].iloc[0] == left


def test_pending_runs_are_allowed_for(family):
    model = family.migrate()
    first = plan(model, 3)
    second = plan(model, 3, pending=first)
    gaps = np.linalg.norm(first[["x", "z"]].to_numpy()[:, None] - second[["x", "z"]].to_numpy(), axis=2)
    assert gaps.min() > 0.05


def test_a_failed_setting_is_never_proposed_though_it_was_not_achieved_exactly(family, measure):
    model = family.migrate(measure(pd.DataFrame({"x": [0.51, 0.5], "z": [0.99, 0.0]})))
    sheet = plan(model, 6, GRID, failed={"x": [0.52], "z": [0.98]})
    assert (0.5, 1.0) not in settings(sheet)
    with pytest.raises(SimilitudeError, match="Every allowed setting"):
        plan(model, 1, GRID, failed=GRID.settings(model))


def test_a_campaign_learns_to_keep_away_from_failures(either_family, measure):
    made = pd.DataFrame(columns=["x", "z"], dtype=float)
    for _ in range(8):
        broke = made["x"] + made["z"] > 1.2  # a third of the space
        model = either_family.migrate(measure(made[~broke]))
        made = pd.concat([made, plan(model, 2, failed=made[broke])[["x", "z"]]], ignore_index=True)
    assert (made.tail(8).sum(axis=1) > 1.2).sum() <= 2


@pytest.mark.parametrize(
    "fails",
    [
        pytest.param(lambda made: made.index < 8, id="a false start"),
        pytest.param(lambda made: (made - 0.5).abs().max(axis=1) > 0.36, id="all around the edge"),
        pytest.param(lambda made: (made["x"] - made["z"]).abs() > 0.33, id="on two sides"),
    ],
)
def test_early_failures_do_not_lose_the_ground_where_runs_work(family, measure, fails):
    made = plan(family.migrate(), 8)[["x", "z"]]
    for _ in range(6):
        sheet = plan(family.migrate(measure(made[~fails(made)])), 4, failed=made[fails(made)])
        made = pd.concat([made, sheet[["x", "z"]]], ignore_index=True)
    model = family.migrate(measure(made[~fails(made)]))
    allowed = Space().settings(model).sample(500, random_state=0).rename(index=lambda row: row + 100)
    region = Space(candidates=allowed).region(model, made[fails(made)])
    assert (~fails(region)).sum() > 0.75 * (~fails(allowed)).sum()


def test_a_run_probes_untried_ground_once_the_safe_corner_is_well_covered(family, measure, points):
    model = family.migrate(measure(points(12) * 0.3))
    failed = {"x": [0.5, 0.5, 0.4, 0.1, 0.25, 0.6, 0.45, 0.3], "z": [0.1, 0.3, 0.45, 0.5, 0.55, 0.2, 0.5, 0.6]}
    assert plan(model, 4, failed=failed)[["x", "z"]].max(axis=None) > 0.7
    assert Space().failing_share(model, failed) < 0.5


def test_the_region_leaves_out_a_side_where_many_runs_failed(family, measure, points):
    broke = (made := points(30)).sum(axis=1) > 1.2
    assert (Space().region(family.migrate(measure(made[~broke])), made[broke]).sum(axis=1) > 1.2).mean() < 0.1


def test_failures_warn_of_the_untried_part_of_their_side(family, measure):
    model = family.migrate(measure(pd.DataFrame({"x": [0.1, 0.2, 0.1, 0.4, 0.55], "z": [0.1, 0.5, 0.9, 0.3, 0.95]})))
    failed = {"x": [0.8, 0.9, 0.75], "z": [0.1, 0.3, 0.4]}
    corners = Space(candidates=pd.DataFrame({"x": [1.0, 0.0], "z": [0.8, 1.0]}))
    assert corners.region(model, failed)["x"].tolist() == [0.0]


def test_settings_are_repeated_only_when_new_ones_run_out(family, measure):
    done = GRID.settings(family.migrate()).head(4)
    model = family.migrate(measure(done))
    assert not settings(plan(model, 2, GRID)) & settings(done)
    assert len(plan(model, 4, GRID)) == 4
    assert len(plan(model, 4, GRID, repeats=False)) == 2
    assert not settings(plan_verification(model, 4, GRID)) & settings(done)


def test_the_best_of_a_hundred_thousand_candidates_keep_their_index(model, points):
    candidates = points(100_000).rename(index="c{}".format)
    sheet = plan(model, 3, Space(candidates=candidates, limits=["x < 0.9"]), failed=points(3, seed=1))
    assert sheet[["x", "z"]].equals(candidates.loc[sheet.index])
    assert (sheet["x"] < 0.9).all()


def test_the_plan_serves_the_output_that_is_farthest_from_its_tolerance(existing, measure, points):
    family = Family.fit(existing.assign(w=existing["y"]), inputs=["x", "z"], outputs=["y", "w"], process="process")
    runs = measure(points(12), noise=0.01).sort_values("x")  # so each sensor was dead for one spell
    runs = runs.assign(y=runs["y"].where(runs["x"] < 0.4), w=runs["y"].where(runs["x"] > 0.6))
    mended = measure(pd.DataFrame({"x": [0.5], "z": [0.5]})).assign(w=lambda run: run["y"])
    model = family.migrate(pd.concat([runs, mended], ignore_index=True))
    for_y, for_w = (plan(model, 1, tolerance={name: 0.001})["x"].iloc[0] for name in "yw")
    assert for_y > 0.5 > for_w


@pytest.mark.parametrize(
    ("count", "space", "message"),
    [
        (0, {}, "whole number"),
        (1, {"levels": {"X": [1]}}, "Did you mean 'x'"),
        (1, {"levels": {"x": ["high"]}}, "not a finite number"),
        (1, {"steps": {"x": 0}}, "above zero"),
        (1, {"steps": {"x": 1e-30}}, "step of 'x' is 1e-30"),
        (1, {"ranges": {"x": (1, 0)}}, "lowest first"),
        (1, {"ranges": {"x": 1}}, "two ends"),
        (1, {"steps": {"x": "0.1"}}, "above zero"),
        (1, {"levels": {"x": 0.5}}, "Give a list"),
        (1, {"ranges": {"x": (0, 0.6)}, "levels": {"x": [0.1, 0.9]}}, "0.9 of 'x' is outside"),
        (1, {"limits": [lambda table: 0.5 - table["x"]]}, "True or False"),
        (1, {"limits": ["x > 2"]}, r"No setting .* \(x > 2\)"),
        (1, {"limits": ["x + 2"]}, "not a comparison"),
        (1, {"limits": ["open('f') == 1"]}, "no function"),
        (1, {"cost": lambda table: [1, 2]}, "one value for each row"),
        (1, {"expected": ["z"]}, "Give it by column"),
        (1, {"expected": {"z": None}}, "expected value of 'z'"),
        (1, {"cost": "x - 2"}, "above zero"),
    ],
)
def test_bad_settings_are_named(model, count, space, message):
    with pytest.raises(SimilitudeError, match=message):
        plan(model, count, Space(**space))


def test_review_sets_results_against_their_sheet():
    sheet = {"y": [1.0, 5.0, None, 2.0], "y_predicted": [1.1, 2, 3, None], "y_lower": [0, 1, 2, None]}
    results = review(pd.DataFrame(sheet | {"y_upper": [2, 3, 4, None]}, index=list("abcd")), ["y", "unplanned"])
    assert results["inside"].to_dict() == {"a": True, "b": False}
    assert list(results["predicted"]) == [1.1, 2]
    assert review(pd.DataFrame({"y": [1.0]}), ["y"]).empty


def test_a_tolerance_on_the_reading_draws_the_runs_to_where_readings_are_small():
    x = np.linspace(0, 1, 40)
    rigs = [pd.DataFrame({"x": x, "rig": k, "y": np.exp(3.5 * x + 0.2 * np.sin((9 + 4 * k) * x))}) for k in range(3)]
    family = Family.fit(pd.concat(rigs), inputs=["x"], outputs=["y"], process="rig")
    model = family.migrate(pd.DataFrame({"x": x[[0, 20, 39]], "y": np.exp(3.5 * x[[0, 20, 39]])}))
    middles = [plan(model, 4, tolerance=tolerance)["x"].mean() for tolerance in ("2 %", "2 % of full scale")]
    assert middles[0] < middles[1] - 0.1


@pytest.mark.parametrize("made", [[], [0.1, 0.5, 0.9]])
def test_a_batch_on_clean_data_has_no_near_repeats(made):
    def rows(x, size):
        return pd.DataFrame({"x": x, "rig": size, "y": np.exp(5 * x * size**0.3) + 0.2 * size * np.sin(9 * x)})

    existing = pd.concat([rows(np.linspace(0, 1, 15), size) for size in (1, 1.2, 1.5)])
    model = Family.fit(existing, inputs=["x"], outputs=["y"], process="rig").migrate(rows(np.array(made), 1.35))
    assert np.diff(np.sort(plan(model, 4, tolerance="2 %")["x"])).min() > 0.01


@pytest.mark.parametrize("planner", [plan, plan_verification])
def test_the_failing_side_is_not_proposed_once_the_other_has_all_been_run(family, measure, planner):
    space = Space(levels={"x": [0, 0.2, 0.4, 0.6, 0.8, 1], "z": [0, 0.5, 1]})
    grid = space.settings(family.migrate())
    model = family.migrate(measure(grid[grid["x"] < 0.5]))
    assert (planner(model, 4, space, failed=grid[grid["x"].between(0.5, 0.9)])["x"] < 0.5).all()


@pytest.mark.parametrize("edge", [0.1, 0.35])
def test_a_lone_failure_writes_off_little_of_the_region(family, measure, points, edge):
    model = family.migrate(measure(points(15) * [edge, 1]))
    region = Space().region(model, {"x": [0.5], "z": [0.5]})
    assert (region["x"] > 0.5).mean() > 0.4
    assert (0.5, 0.5) not in settings(Space(steps={"x": 0.25, "z": 0.25}).region(model, {"x": [0.5], "z": [0.5]}))


@pytest.mark.parametrize("limit", ["not z or x < 0.2", lambda table: ~table["z"] | (table["x"] < 0.2)])
def test_a_switch_is_a_boolean_in_limits_and_on_the_sheet(existing, limit):
    family = Family.fit(existing.assign(z=existing["z"] > 0.5), inputs=["x", "z"], outputs=["y"], process="process")
    sheet = plan(family.migrate(), 6, Space(limits=limit, slow="z"))
    assert sheet.loc[sheet["z"], "x"].max() < 0.2 < sheet.loc[~sheet["z"], "x"].max()


def test_a_candidate_that_is_listed_twice_is_planned_once_at_its_lower_cost(family):
    table = pd.DataFrame({"x": [0, 0, 0, 1, 1], "z": [0, 0, 0, 1, 1], "price": [3, 2, 3, 1, 2]})
    assert set(plan(family.migrate(), 4, Space(candidates=table, cost="price")).index) == {1, 3}


def test_only_a_cautious_verification_keeps_off_the_far_side_of_a_lone_failure(family, measure, points):
    model, failed = family.migrate(measure(points(15) * [0.2, 1])), {"x": [0.5], "z": [0.5]}
    careful, bold = (plan_verification(model, 6, failed=failed, cautious=way)["x"].max() for way in (True, False))
    assert careful < 0.6 < bold


def test_new_settings_come_before_repeats_that_were_not_achieved_exactly(either_family, measure):
    grid = GRID.settings(either_family.migrate())
    model = either_family.migrate(measure(grid.head(4) + 0.01))
    space = Space(levels=GRID.levels, cost="1 + 1000 * (x > 0.9)")
    assert settings(plan(model, 4, space).query("rank <= 2")) == settings(grid.tail(2))


def test_a_step_wider_than_the_range_leaves_its_low_end(model):
    assert set(plan(model, 2, Space(ranges={"x": (0.15, 0.8)}, steps={"x": 1e12}))["x"]) == {0.15}


def test_an_argument_of_the_wrong_kind_is_named(family, model, tmp_path):
    for step in (plan, plan_verification, Space().region, lambda m: advise(m, 1), lambda m: verify(m, model.runs, 1)):
        with pytest.raises(SimilitudeError, match=r"not a Family\. Give family\.migrate"):
            step(family)
    for step in (rehearse, lambda m: loop(m, print, 1, budget=1, journal=tmp_path / "loop.json")):
        with pytest.raises(SimilitudeError, match="takes a Family, not a Model"):
            step(model)
    with pytest.raises(SimilitudeError, match=r"Space\(candidates=table\)"):
        plan(model, 1, model.runs)


@pytest.fixture(scope="module")
def fuelled(existing):
    table = existing.assign(z=np.where(existing["z"] > 0.5, "H2", "CH4"))
    return Family.fit(table, inputs=["x", "z"], outputs=["y"], process="process").migrate()


@pytest.mark.parametrize("rule", [{"limits": 'z != "h2" or x < 0.5'}, {"cost": '1 + (z == "h2")'}])
def test_a_misspelt_category_does_not_switch_a_rule_off(fuelled, rule):
    with pytest.raises(SimilitudeError, match=r"'h2', which is not a category of 'z'.*'H2'"):
        plan(fuelled, 1, Space(**rule))


def test_a_range_of_one_value_admits_no_other(model):
    table = pd.DataFrame({"x": [0.4, 0.5, 0.6], "z": 0.5})
    space = Space(ranges={"x": (0.5, 0.5)}, candidates=table)
    assert list(space.settings(model).index) == [1]
    assert space.contains(model.schema, table, {}).tolist() == [False, True, False]


def test_candidates_keep_to_the_categories_that_can_be_set(fuelled):
    table = pd.DataFrame({"x": [0.1, 0.5, 0.9], "z": ["H2", "CH4", "H2"]})
    assert list(plan(fuelled, 3, Space(candidates=table, levels={"z": ["CH4"]})).index) == [1]


@pytest.mark.parametrize("given", [{"cost": "x"}, {"weights": {"y": "high"}}])
def test_suggest_refuses_text_for_a_number(model, given):
    with pytest.raises(SimilitudeError, match="must"):
        model.suggest(1, **given)
