"""What the default settings must get right."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from similitude import Family, load
from similitude.explanation import Explanation


@pytest.mark.parametrize(("count", "worst"), [(0, 0.4), (1, 0.3), (2, 0.2), (5, 0.03), (12, 0.01)])
def test_any_number_of_runs_gives_a_model_that_holds(rigs, family, count, worst):
    error, coverage = rigs.judge(family.migrate(rigs.rows(2.0, count)))
    assert error < worst
    assert coverage > 0.9


def test_the_configuration_places_the_new_process_before_any_run(rigs, family):
    configured = rigs.fit(rigs.existing(), configuration=["size"]).migrate(configuration={"size": 2.3})
    truth = rigs.rows(2.3, 200, 5)
    assert rigs.judge(configured, truth)[0] < rigs.judge(family.migrate(), truth)[0] / 4


@pytest.mark.parametrize(
    ("gain", "offset"), [(1000, 0), (1e-3, 0), (1, 500), (1, -4), (-1, 0), (-1, 10), (-1000, 77), (1, 1e9)]
)
def test_relatives_of_another_size_offset_or_direction_still_teach_the_shape(rigs, gain, offset):
    existing = rigs.existing()
    model = rigs.fit(existing.assign(y=gain * existing["y"] + offset)).migrate(rigs.rows(2.0, 8))
    error, coverage = rigs.judge(model)
    assert error < 0.03
    assert coverage > 0.85
    assert ("a mirrored response" in model.explain()["y"].differences) == (gain < 0)


def test_one_run_is_enough_to_tell_a_thousandfold_size(rigs):
    existing = rigs.existing()
    assert rigs.judge(rigs.fit(existing.assign(y=1000 * existing["y"])).migrate(rigs.rows(2.0, 1)))[0] < 0.4


def test_a_mirrored_relative_among_the_others_does_no_harm(rigs):
    existing = rigs.existing()
    existing.loc[existing["rig"] == "r1", "y"] *= -1
    assert rigs.judge(rigs.fit(existing).migrate(rigs.rows(2.0, 8)))[0] < 0.03


def test_noisy_relatives_do_not_hold_back_clean_runs(rigs):
    noisy = rigs.fit(rigs.existing(noise=0.15))
    errors = [
        [rigs.judge(each.migrate(rigs.rows(2.0, 25, seed)))[0] for seed in range(7)] for each in (noisy, noisy.alone())
    ]
    assert np.median(np.divide(*errors)) < 1.25
    assert max(errors[0]) < 0.05


def test_noisy_runs_beside_clean_relatives_get_wide_enough_intervals(rigs, family):
    truth = rigs.rows(2.0, 500, 7, noise=0.05)
    coverages = [rigs.judge(family.migrate(rigs.rows(2.0, 15, seed, noise=0.05)), truth)[1] for seed in range(5)]
    assert np.mean(coverages) > 0.88


@pytest.mark.parametrize("junk", ["waves", "noise"])
def test_unrelated_relatives_are_ignored_and_the_model_says_so(rigs, junk):
    existing, generator = rigs.existing(), np.random.default_rng(1)
    waves = np.cos(11 * existing["a"] - 7 * existing["b"] + existing["size"])
    unrelated = rigs.fit(existing.assign(y=4 + (waves if junk == "waves" else generator.uniform(-1, 1, len(existing)))))
    designs, alone = [rigs.rows(2.0, 16, seed) for seed in range(6)], unrelated.alone()
    ratios = [rigs.judge(unrelated.migrate(runs))[0] / rigs.judge(alone.migrate(runs))[0] for runs in designs]
    assert np.exp(np.log(ratios).mean()) < 1.25
    model = unrelated.migrate(designs[0])
    assert model.explain()["y"].verdict == "did not help"
    assert "unrelated" in str(model.explain()["y"])


def test_a_peak_that_moves_is_followed():
    def peak(place, x):
        return pd.DataFrame({"x": x, "y": 1 + 4 / (1 + ((x - place) / 0.07) ** 2), "rig": str(place)})

    grid = np.linspace(0, 1, 45)
    existing = pd.concat([peak(place, grid) for place in (0.3, 0.38, 0.6)])
    family = Family.fit(existing, inputs=["x"], outputs=["y"], process="rig")
    model, truth = family.migrate(peak(0.5, np.linspace(0.05, 0.95, 6))), peak(0.5, grid)
    assert np.abs(model.predict(truth)["y"] - truth["y"]).max() < 0.15
    assert "a shift along an input" in model.explain()["y"].differences


def test_an_exact_relation_to_one_relative_is_found():
    def coarse(x):
        return np.sin(9 * x) * np.exp(x)

    grid, x = np.linspace(0, 1, 40), np.linspace(0, 1, 7)
    family = Family.fit({"x": grid, "y": coarse(grid)}, inputs=["x"], outputs=["y"])
    model = family.migrate({"x": x, "y": 1.7 * coarse(x) - 2 * x + 1})
    assert model.predict({"x": grid})["y"].to_numpy() == pytest.approx(1.7 * coarse(grid) - 2 * grid + 1, abs=0.02)


@pytest.mark.parametrize(
    ("inputs", "curve", "worst"),
    [
        ("abcd", lambda t: np.tanh(6 * (t["a"] + t["b"] - t["c"] - 0.5 * t["d"])), 0.04),  # a knee in a group of inputs
        ("ab", lambda t: np.sin(14 * t["a"]) + np.sin(17 * t["b"]), 0.01),  # two effects that add
    ],
)
def test_the_structure_of_a_single_relative_is_found(inputs, curve, worst):
    table = pd.DataFrame(np.random.default_rng(0).random((300, len(inputs))), columns=list(inputs)).assign(y=curve)
    found = Family.fit(table[:70], inputs=list(inputs), outputs=["y"]).migrate().predict(table[70:])
    assert (found["y"] - table["y"][70:]).std() < worst * table["y"].std()


def test_repeated_points_are_averaged(rigs):
    existing, runs = rigs.existing(30, noise=0.02), rigs.rows(2.0, 6)
    repeats = pd.concat([runs.assign(y=runs["y"] + scatter) for scatter in (-0.02, 0, 0, 0.02)])
    model = rigs.fit(pd.concat([existing, existing])).migrate(repeats)
    assert model.predict(runs)["y"].to_numpy() == pytest.approx(runs["y"].to_numpy(), abs=0.02)
    assert rigs.judge(model)[0] < 0.08


def test_a_constant_input_changes_little(rigs):
    family = rigs.fit(rigs.existing().assign(c=7.0), inputs=["a", "b", "c"])
    assert rigs.judge(family.migrate(rigs.rows(2.0, 8).assign(c=7.0)), rigs.rows(2.0, 200, 9).assign(c=7.0))[0] < 0.02


def test_an_input_that_only_the_new_runs_vary_is_learnt_from_them(rigs):
    def varied(count, seed):
        rows = rigs.rows(2.0, count, seed).assign(c=np.random.default_rng(seed + 1).uniform(100, 101, count))
        return rows.assign(y=rows["y"] + 0.8 * (rows["c"] - 100))

    family = rigs.fit(rigs.existing().assign(c=100.0), inputs=["a", "b", "c"])
    assert rigs.judge(family.migrate(varied(12, 0)), varied(200, 9))[0] < 0.05


@pytest.mark.parametrize("value", [3.0, 0.0, -2e6])
def test_a_constant_output_is_predicted_as_it_is(rigs, value):
    found = rigs.fit(rigs.existing().assign(y=value)).migrate(rigs.points(5).assign(y=value)).predict(rigs.points(9, 1))
    assert found["y"].to_numpy() == pytest.approx(value, rel=1e-7, abs=1e-9)
    assert ((found["y_lower"] <= value) & (value <= found["y_upper"])).all()


def test_a_relative_may_lack_an_input(rigs):
    existing = rigs.existing()
    existing.loc[existing["rig"] == "r0", "b"] = np.nan
    assert rigs.judge(rigs.fit(existing).migrate(rigs.rows(2.0, 8)))[0] < 0.05


@pytest.mark.parametrize("count", [4, 6, 10, 20])
@pytest.mark.parametrize("factor", [10, 0.1, -1])
@pytest.mark.parametrize("offset", [0, -3.6])
def test_a_mistyped_run_is_flagged_and_does_no_harm(rigs, count, factor, offset):
    existing, runs = rigs.existing(noise=0.01), rigs.rows(2.0, count, noise=0.01)
    family, truth = rigs.fit(existing.assign(y=existing["y"] + offset)), rigs.rows(2.0, 200, 9)
    runs["y"] += offset
    row = runs["y"].abs().idxmax()
    runs.loc[row, "y"] *= factor
    model, truth = family.migrate(runs), truth.assign(y=truth["y"] + offset)
    assert model.explain()["y"].suspects == (row,)
    assert rigs.judge(model, truth) == rigs.judge(family.migrate(runs.drop(index=row)), truth)


def test_two_mistyped_runs_do_not_hide_each_other(rigs, family):
    runs = rigs.rows(2.0, 14)
    runs.loc[[3, 8], "y"] *= 10
    assert family.migrate(runs).explain()["y"].suspects == (3, 8)


def test_sound_runs_are_not_flagged(rigs):
    family = rigs.fit(rigs.existing(noise=0.05))
    assert not any(family.migrate(rigs.rows(2.0, 10, seed, 0.05)).explain()["y"].suspects for seed in range(12))


def test_a_mistyped_row_of_a_relative_does_no_harm(rigs):
    existing = rigs.existing()
    existing.loc[[17, 120], "y"] *= 10
    assert rigs.judge(rigs.fit(existing).migrate(rigs.rows(2.0, 8)))[0] < 0.03


@pytest.mark.parametrize("count", [0, 1, 4])
def test_a_positive_output_has_a_positive_lower_bound(rigs, count):
    existing, runs = rigs.existing(noise=0.1), rigs.rows(2.0, count)
    floor = existing["y"].min() - 0.01
    model = rigs.fit(existing.assign(y=existing["y"] - floor)).migrate(runs.assign(y=runs["y"] - floor))
    assert (model.predict(6 * rigs.points(300) - 3, level=0.999)["y_lower"] > 0).all()


@settings(max_examples=8)
@given(
    st.floats(1e-4, 1e4), st.floats(-500, 500), st.floats(1e-4, 1e4), st.integers(0, 1000), st.sampled_from([0, 0.03])
)
def test_units_and_row_order_do_not_matter(rigs, scale, shift, gain, seed, noise):
    def restated(table):
        return table.assign(a=scale * (table["a"] + shift), y=gain * table["y"]).sample(frac=1, random_state=seed)

    existing, runs, truth = rigs.existing(noise=noise), rigs.rows(2.0, 6, seed, noise), rigs.rows(2.0, 50, 9)
    first = rigs.fit(existing).migrate(runs).predict(truth).drop(columns="extrapolates")
    second = rigs.fit(restated(existing)).migrate(restated(runs)).predict(restated(truth)).sort_index()
    assert (second[first.columns] / gain - first).abs().max(axis=None) < 0.003 * truth["y"].std()


def test_an_answer_depends_on_its_own_point_alone_and_is_repeatable(rigs, family, tmp_path):
    runs, points = rigs.rows(2.0, 6), rigs.points(2500, 3)
    family.migrate(runs).save(tmp_path / "model.json")
    whole = rigs.fit(rigs.existing()).migrate(runs).predict(points)
    pd.testing.assert_frame_equal(load(tmp_path / "model.json").predict(points), whole, check_exact=True)
    pd.testing.assert_frame_equal(family.migrate(runs).predict(points.iloc[[2222]]), whole.iloc[[2222]], rtol=1e-6)


def test_known_uncertainties_weigh_the_runs_and_widen_the_interval(rigs, family):
    runs = rigs.rows(2.0, 10).assign(sd=0.002)
    runs.loc[4, ["y", "sd"]] += 0.1
    assert rigs.judge(family.migrate(runs, uncertainty={"y": "sd"}))[0] < 0.02
    model, points = family.migrate(rigs.rows(2.0, 25), uncertainty={"y": "2%"}), rigs.points(20, 4)
    found, curve = model.predict(points), model.predict(points, noise=False)
    assert ((found["y_upper"] - found["y"]) / found["y"]).between(0.039, 0.07).all()
    assert (curve["y_upper"] < found["y_upper"]).all()


def test_runs_far_vaguer_than_the_spread_mostly_leave_a_good_guess_standing(rigs, family):
    sd = 3 * rigs.rows(2.0, 300)["y"].std()
    models = [family.migrate(rigs.rows(2.0, 3, seed, sd), uncertainty={"y": sd}) for seed in range(25)]
    assert np.median([rigs.judge(model)[0] for model in models]) < 2 * rigs.judge(family.migrate())[0]


def test_categories_are_inputs_and_a_new_level_is_learnt(rigs):
    def fuelled(table, fuels):
        fuel = np.resize(fuels, len(table))
        return table.assign(fuel=fuel, y=table["y"] + pd.Series(fuel).map({"h2": 0, "ch4": 0.7, "jet": -0.4}))

    family = rigs.fit(fuelled(rigs.existing(), ["h2", "ch4"]), inputs=["a", "b", "fuel"])
    for fuels, count in ((["h2", "ch4"], 7), (["h2", "ch4", "jet"], 15)):
        model = family.migrate(fuelled(rigs.rows(2.0, count), fuels))
        assert rigs.judge(model, fuelled(rigs.rows(2.0, 120, 9), fuels))[0] < 0.06


def test_more_rows_of_noisy_relatives_make_a_better_model(rigs):
    families = [rigs.fit(rigs.existing(rows, 0.3)) for rows in (150, 3000)]
    errors = [[rigs.judge(each.migrate(rigs.rows(2.0, 6, seed)))[0] for seed in range(6)] for each in families]
    assert np.median(errors[1]) < 0.9 * np.median(errors[0])
    truth = rigs.rows(1.6, 300, 99)
    curves = [(each.migrate().relatives(truth, "y")["r1"] - truth["y"]).std() for each in families]
    assert curves[1] < 0.5 * curves[0]


def test_many_runs_correct_what_the_relatives_lack(rigs, family):
    def bumped(count, seed):
        rows = rigs.rows(2.0, count, seed)
        return rows.assign(y=rows["y"] + 0.3 * np.sin(14 * rows["b"]))

    assert rigs.judge(family.migrate(bumped(90, 0)), bumped(200, 9))[0] < 0.01


def test_the_model_names_the_relative_that_it_leans_on(rigs):
    shapes = {"twin": lambda t: np.sin(5 * t["a"]) + t["b"], "other": lambda t: np.cos(7 * t["b"]) * t["a"]}
    existing = pd.concat([rigs.points(50).assign(rig=name, y=shape) for name, shape in shapes.items()])
    runs = rigs.points(8, 1).assign(y=lambda t: shapes["twin"](t) + 2)
    found = rigs.fit(existing).migrate(runs).explain()["y"]
    assert found.weights["twin"] > 0.9
    assert (found.verdict, found.differences[0]) == ("helped", "an offset")
    assert found.error < min(found.base_error, found.alone_error) / 5


def test_leave_one_out_is_what_refitting_gives(rigs, family):
    runs = rigs.rows(2.0, 6, noise=0.01)
    refitted = [family.migrate(runs.drop(index=row)).predict(runs.loc[[row]])["y"].iloc[0] for row in runs.index]
    assert family.migrate(runs).leave_one_out("y")["predicted"].to_numpy() == pytest.approx(refitted)


def test_planned_runs_beat_random_ones(rigs, family):
    def warped(count, seed):  # no mix of the relatives, which any five runs would pin down
        return rigs.rows(2.0, count, seed).assign(y=lambda t: t["y"] + 0.3 * np.sin(3 * t["a"] * t["b"]))

    def log_error(runs):
        return np.log(rigs.judge(family.migrate(runs), warped(300, 99))[0])

    planned = [log_error(family.migrate().suggest(5, candidates=warped(200, seed))) for seed in range(12)]
    assert np.mean(planned) < np.mean([log_error(warped(5, seed)) for seed in range(12)])


def test_a_long_batch_on_an_exact_relation_is_still_spread_out(rigs):
    existing, candidates = rigs.rows(1.0, 100, 4), rigs.rows(1.0, 150, 3)
    model = rigs.fit(existing, process=None).migrate(rigs.rows(1.0, 12))
    with np.errstate(over="raise", invalid="raise"):
        planned = model.suggest(100, candidates)
    assert planned.index.is_unique
    assert (planned[["a", "b"]][-20:].std() > 0.2).all()


@pytest.mark.parametrize(("base_error", "said"), [(0.8, True), (3.0, False)])
def test_an_explanation_says_when_the_base_needed_no_correction(base_error, said):
    found = Explanation("y", "", 6, 1.0, base_error, 5.0, "helped", {"A": 1.0}, (), ())
    assert ("confirm the base" in str(found)) == said


def test_a_straight_trend_carries_on_beyond_the_relatives(rigs):
    def rows(low, count, seed):
        points = rigs.points(count, seed).assign(a=lambda t: low + 0.3 * t["a"])
        scatter = 0.05 * np.random.default_rng(seed + 100).standard_normal(count)
        return points.assign(y=-1 + 4 * points["a"] + 0.2 * points["b"] + scatter)

    family = rigs.fit(pd.concat([rows(low, 60, k).assign(rig=f"r{k}") for k, low in enumerate((0, 0.1, 0.2))]))
    ends = family.migrate().relatives({"a": [0.25, 1.5], "b": 0.5}, "y")
    assert (ends.diff().iloc[1] / 1.25).to_numpy() == pytest.approx(4, rel=0.15)
