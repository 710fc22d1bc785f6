from functools import cache

import numpy as np
import pandas as pd
import pytest

from similitude import Family, SimilitudeError, load
from similitude.methods.staged import Options, centres_for_budget

GRID = pd.DataFrame({"x": np.linspace(0, 1, 41)})
NEW = {"size": 1.6}


def response(x, size=1.6):
    return size * np.sin(5 * x) + x - 0.2 * size


def existing(count=40):
    x = np.linspace(0, 1, count)
    return pd.concat(pd.DataFrame({"rig": f"r{s}", "size": s, "x": x, "y": response(x, s)}) for s in (1, 2, 3))


def fitted(table, inputs=("x",), **options):
    roles = {"inputs": inputs, "outputs": ["y"], "process": "rig", "configuration": ["size"]}
    return Family.fit(table, **roles, method="staged", options={"networks": 6, **options})


@cache
def family(**options):
    return fitted(existing(), **options)


def runs(count, function=response, noise=0.0, seed=0):
    x = np.linspace(0.02, 0.98, count)
    return pd.DataFrame({"x": x, "y": function(x) + np.random.default_rng(seed).normal(0, noise, count)})


def error(predicted, function=response):
    truth = function(GRID.x)
    return np.sqrt(((predicted - truth) ** 2).mean()) / truth.std()


def bumped(x):
    return 1.1 * response(x + 0.02) + 0.2 + 0.4 * np.exp(-(((x - 0.7) / 0.1) ** 2))


def test_without_runs_every_stage_is_the_base_at_the_configuration():
    model = family().migrate(None, NEW)
    stages, band = model.stages(GRID, "y"), model.predict(GRID)
    assert list(stages) == ["base", "amendment", "re-amendment"]
    assert stages.sub(band.y, axis=0).abs().max(axis=None) < 1e-12
    assert error(band.y) < 0.03
    assert response(GRID.x).between(band.y_lower, band.y_upper).all()
    assert model.explain()["y"].verdict == "too few runs"


def test_an_unknown_configuration_starts_from_the_mean_and_learns_from_runs():
    assert error(family().migrate().predict(GRID).y, lambda x: response(x, 2)) < 0.02
    assert error(family().migrate(runs(3)).predict(GRID).y) < 0.02


def test_one_run_takes_most_of_an_offset():
    def raised(x):
        return response(x) + 0.5

    stages = family().migrate({"x": [0.6], "y": [raised(0.6)]}, NEW).stages(GRID, "y")
    assert error(stages["amendment"], raised) < error(stages["base"], raised) / 3


def test_each_stage_beats_the_one_before_on_a_local_difference():
    model = family().migrate(runs(20, bumped), NEW)
    base, overall, local = (error(curve, bumped) for _, curve in model.stages(GRID, "y").items())
    assert local < overall / 4 < base / 8
    account = model.explain()["y"]
    assert "local deviations" in account.differences
    assert not account.suspects


@pytest.mark.parametrize(("gain", "offset"), [(1000, 0), (1e-3, 0), (1, 1000), (-1, 0), (-40, 300)])
def test_a_process_of_another_size_or_sign(gain, offset):
    def other(x):
        return gain * response(x) + offset

    model = family().migrate(runs(5, other), NEW)
    band = model.predict(GRID)
    assert error(band.y, other) < 0.03
    assert ((band.y_lower < band.y) & (band.y < band.y_upper)).all()
    assert model.explain()["y"].verdict == "helped"


@pytest.mark.parametrize("gain", [1e-4, 1, 1e4])
def test_a_positive_process_of_any_size_on_the_logarithmic_scale(gain):
    def other(x):
        return gain * np.exp(1.1 * response(x))

    table = existing()
    band = fitted(table.assign(y=np.exp(table.y))).migrate(runs(6, other), NEW).predict(GRID)
    assert band.y.to_numpy() == pytest.approx(other(GRID.x), rel=0.03)
    assert (band.y_lower > 0).all()


def test_unrelated_relatives_are_reported_and_overruled():
    def other(x):
        return np.cos(13 * x)

    model = family().migrate(runs(20, other), NEW)
    assert error(model.predict(GRID).y, other) < 0.1
    assert model.explain()["y"].verdict == "did not help"


@pytest.mark.parametrize("place", [0, 4])
def test_a_mistyped_run_is_set_aside(place):
    table = runs(8, lambda x: response(x) + 1)
    table.loc[place, "y"] *= 10
    model = family().migrate(table, NEW)
    assert model.explain()["y"].suspects == (place,)
    assert error(model.predict(GRID).y - 1) < 0.03


def test_an_exact_copy_does_not_vouch_for_a_mistyped_run():
    table = runs(8, lambda x: response(x) + 1)
    table.loc[4, "y"] *= 10
    table.loc[8] = table.loc[4]
    model = family().migrate(table, NEW)
    assert model.explain()["y"].suspects == (4, 8)
    assert error(model.predict(GRID).y - 1) < 0.03


def test_a_known_uncertainty_discounts_a_run_and_widens_the_interval():
    table = runs(6).assign(sd=[0.02, 0.02, 1, 0.02, 0.02, 0.02])
    table.loc[2, "y"] += 1
    model = family().migrate(table, NEW, uncertainty={"y": "sd"})
    measurement, curve = model.predict(GRID), model.predict(GRID, noise=False)
    assert error(curve.y) < 0.02
    assert not model.explain()["y"].suspects
    assert (measurement.y_upper - measurement.y > 1.96 * 0.02).all()
    assert (curve.y_upper < measurement.y_upper).all()


def test_intervals_hold_about_95_per_cent_of_noisy_measurements():
    held = []
    for seed in range(20):
        band = family().migrate(runs(12, bumped, 0.1, seed), NEW).predict(fresh := runs(50, bumped, 0.1, 100 + seed))
        held.append(fresh.y.between(band.y_lower, band.y_upper).mean())
    assert 0.9 < np.mean(held) < 0.995


def test_units_and_row_order_change_nothing():
    def converted(table):
        return table.assign(x=273.15 + 80 * table.x, y=6894.757 * table.get("y", 0)).iloc[::-1]

    model = family().migrate(runs(7, bumped), NEW)
    other = fitted(converted(existing())).migrate(converted(runs(7, bumped)), NEW)
    columns = ["y", "y_lower", "y_upper"]
    found = other.predict(converted(GRID))[columns].sort_index() / 6894.757
    assert found.to_numpy() == pytest.approx(model.predict(GRID)[columns].to_numpy(), abs=1e-5)
    assert list(other.suggest(4, converted(GRID)).index) == list(model.suggest(4, GRID).index)


@pytest.mark.parametrize("options", [{}, {"fusion": "global", "shrinkage": 2}])
@pytest.mark.parametrize("count", [0, 1, 9])
def test_a_saved_model_is_the_same_model(tmp_path, count, options):
    model = family(**options).migrate(runs(count, bumped), NEW)
    model.save(tmp_path / "model.json")
    again = load(tmp_path / "model.json")
    assert again.hash == model.hash
    assert again.predict(GRID).equals(model.predict(GRID))
    assert again.suggest(3).equals(model.suggest(3))
    assert again.leave_one_out("y").equals(model.leave_one_out("y"))
    assert model.evaluate(GRID)[:, 0] == pytest.approx(model.predict(GRID).y, abs=1e-10)


def test_the_same_data_gives_the_same_model_and_another_seed_does_not():
    hashes = [each.migrate(runs(4), NEW).hash for each in (family(), fitted(existing()), family(seed=1))]
    assert hashes[0] == hashes[1] != hashes[2]


def test_categories_even_with_a_level_that_only_the_new_process_has():
    def fuelled(table, steps):
        return pd.concat([table.assign(fuel=fuel, y=table.y + step) for fuel, step in steps.items()], ignore_index=True)

    steps = {"H2": 0, "CH4": 1, "C2H4": -0.5}
    known = fitted(fuelled(existing(25), {"H2": 0, "CH4": 1}), ["x", "fuel"])
    model = known.migrate(fuelled(runs(4), steps), NEW)
    for fuel, step in steps.items():
        assert error(model.predict(GRID.assign(fuel=fuel)).y - step) < 0.06


@pytest.mark.parametrize("lacking", [["r1"], ["r1", "r2"]])
def test_a_relative_that_lacks_an_input(lacking):
    table = existing().assign(t=np.random.default_rng(0).random(120))
    table["t"] = table.t.mask(table.rig.isin(lacking))
    table["y"] += table.t.fillna(0.5)
    new = runs(8).assign(t=[0.1, 0.9, 0.4, 0.7, 0.2, 1, 0, 0.6])
    model = fitted(table, ["x", "t"]).migrate(new.assign(y=new.y + new.t), NEW)
    assert error(model.predict(GRID.assign(t=0.8)).y - 0.8) < 0.05
    assert np.ptp(model.relatives({"x": 0.3, "t": [0, 1]}, "y")["r1"]) == 0


@pytest.mark.parametrize("level", [0.0, 5.0])
def test_a_constant_output(level):
    model = fitted(existing().assign(y=level)).migrate(runs(5).assign(y=level), NEW)
    assert model.predict(GRID).y.to_numpy() == pytest.approx(level, abs=1e-3)
    assert np.isfinite(model.explain()["y"].error)
    assert model.suggest(3).x.nunique() == 3


def test_relatives_of_one_row_and_repeated_runs():
    model = fitted(existing(1)).migrate({"x": [0.5] * 4, "y": [1, 1.1, 0.9, 1]}, NEW)
    assert model.predict({"x": 0.5}).y[0] == pytest.approx(1, abs=0.05)
    assert np.isfinite(model.explain()["y"].error)


def test_many_rows_and_many_runs():
    model = fitted(existing(20_000)).migrate(runs(300, bumped, 0.05), NEW)
    assert error(model.predict(GRID).y, bumped) < 0.02
    assert model.explain()["y"].error == pytest.approx(0.05, rel=0.2)


def test_preliminary_runs_are_the_cluster_centres_of_the_base_model():
    model = family().migrate(None, NEW)
    points = GRID.assign(y=model.predict(GRID).y)
    assert list(model.suggest(5, GRID).index) == list(centres_for_budget(points, 5))


@pytest.mark.parametrize("count", [0, 2, 6])
@pytest.mark.parametrize("cluster", ["base", "existing"])
def test_suggested_runs_spread_out_and_avoid_those_made(count, cluster):
    made = runs(count, bumped)
    x = np.sort([*made.x, *family(cluster=cluster).migrate(made, NEW).suggest(8).x])
    assert np.diff(x).min() > 0.002
    assert np.diff([0, *x, 1]).max() < 0.35


def test_a_known_configuration_is_shifted_only_on_request():
    def shift(**options):
        overall = family(lean=False, **options).migrate(runs(8, lambda x: response(x, 1.9)), NEW).surrogates[0].overall
        return overall.amendment.unpack(overall.coefficients[0]).shift[-1]

    assert shift() == 0
    assert shift(shift_configuration=True) > 0


def test_shifted_inputs_that_leave_the_range_are_flagged():
    model = family(lean=False, tilt=False).migrate(runs(12, lambda x: response(x + 0.1)), NEW)
    assert model.surrogates[0].strays(np.array([[0.5], [1.0]])).tolist() == [False, True]
    assert "leave the base model's range" in model.explain()["y"].differences[-1]


def test_a_global_fusion_cannot_follow_a_local_difference_and_says_so():
    letter, ours = (family(**options).migrate(runs(20, bumped), NEW) for options in ({"fusion": "global"}, {}))
    band = letter.predict(GRID)
    assert error(band.y, bumped) > 4 * error(ours.predict(GRID).y, bumped)
    assert letter.explain()["y"].error > 2 * ours.explain()["y"].error
    assert bumped(GRID.x).between(band.y_lower, band.y_upper).mean() > 0.9


def test_shrinkage_draws_the_regions_together():
    spreads = [
        family(shrinkage=amount).migrate(runs(20, noise=0.1), NEW).surrogates[0].local.coefficients.std(axis=0).sum()
        for amount in (0, 1, 1e6)
    ]
    assert spreads[0] > 3 * spreads[1] > 1000 * spreads[2]


@pytest.mark.parametrize(("in_total", "rows"), [(False, 75), (True, 25)])
def test_base_pairs(in_total, rows):
    assert len(family(pairs=25, pairs_in_total=in_total).migrate().surrogates[0].base.sample_y) == rows


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"networks": 0}, "'networks' is 0"),
        ({"regions": 2.5}, "whole number"),
        ({"units": True}, "whole number"),
        ({"fusion": "globl"}, "Did you mean 'global'"),
        ({"lean": "no"}, "true or false"),
        ({"shrinkage": float("nan")}, "not negative"),
        ({"pairs_in_total": True}, "option 'pairs'"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(SimilitudeError, match=message):
        Options(**options)


@pytest.mark.parametrize("size", [12, 100])
def test_a_remote_configuration_does_not_cost_the_shape(size):
    def large(x):
        return response(x, size)

    model = family().migrate(runs(3, large), {"size": size})
    assert error(model.predict(GRID)["y"], large) < 0.1
    assert model.surrogates[0].lesson() is not None


@pytest.mark.parametrize("ratio", [10, 1000])
def test_one_run_of_a_far_larger_process_keeps_the_shape(ratio):
    def large(x):
        return ratio * response(x)

    model = family().migrate({"x": 0.3, "y": large(0.3)}, NEW)
    assert error(model.predict(GRID)["y"], large) < 0.1


def test_a_process_of_unknown_configuration_does_not_bend_the_base():
    unknown = pd.DataFrame({"rig": "odd", "x": GRID.x, "y": response(GRID.x, 6)})
    model = fitted(pd.concat([existing(), unknown])).migrate(None, NEW)
    assert error(model.predict(GRID)["y"]) < 0.1
