import numpy as np
import pandas as pd
import pytest

from similitude import Family, SimilitudeError
from similitude.campaign import advise, plan
from similitude.tolerance import Tolerance


@pytest.mark.parametrize("wanted", ["1 %", "0.15 worst case"])
def test_a_campaign_stops_and_then_meets_its_tolerance(either_family, measure, points, wanted):
    runs = measure(points(0))
    while not advise(model := either_family.migrate(runs), wanted).done:
        assert len(runs) < 40
        runs = pd.concat([runs, measure(plan(model, 3)[["x", "z"]], 0.005, len(runs))], ignore_index=True)
    truth = measure(points(300), 0.005)
    assert Tolerance.parse(wanted).score(model.predict(truth)["y"] - truth["y"], truth["y"]) <= 1


def test_a_few_runs_or_repeats_of_one_are_never_enough(either_family, measure, points):
    for runs in (points(0), points(2), pd.concat([points(1)] * 8, ignore_index=True)):
        advice = advise(either_family.migrate(measure(runs, 0.001)), "500 %")
        assert advice.outputs["y"].state == "too few runs"
        assert advice.more_runs[0] >= 1


def test_runs_in_one_corner_do_not_vouch_for_the_rest(family, measure, points):
    model = family.migrate(measure(points(10) / 5))
    assert advise(model, 0.002, points(100) / 5).done
    assert not advise(model, 0.002).done


def test_a_tighter_tolerance_needs_more_runs(model):
    bound = advise(model, 1.0).outputs["y"].bound
    near, far = (advise(model, bound / factor) for factor in (1.2, 6))
    assert advise(model, bound * 1.001).done
    assert 1 <= near.more_runs[0] <= near.likely_runs <= near.more_runs[1]
    assert near.more_runs[0] < far.more_runs[0]


def test_noise_is_named_when_it_puts_the_tolerance_out_of_reach(family, measure, points):
    advice = advise(family.migrate(measure(points(40), noise=0.2)), 0.05)
    standing = advice.outputs["y"]
    assert standing.state == "too noisy"
    assert standing.noise * 0.05 == pytest.approx(0.2, rel=0.4)
    assert "Widen the tolerance" in str(advice)


def test_repeats_prove_noise_under_either_method(either_family, measure, points):
    runs = measure(pd.concat([points(2)] * 4, ignore_index=True), noise=0.1)
    assert advise(either_family.migrate(runs), 0.02).outputs["y"].state == "too noisy"
    assert advise(either_family.migrate(runs), 1.0).outputs["y"].state == "too few runs"


def test_a_suspect_run_must_be_settled_before_stopping(either_family, measure):
    family = either_family
    runs = measure(family.schema.sample(16), noise=0.002)
    assert advise(family.migrate(runs), "3 %").done
    runs.loc[5, "y"] *= 10
    assert advise(family.migrate(runs), "3 %").outputs["y"].state == "check suspects"
    repeated = pd.concat([runs, measure(runs.loc[[5]] + 0.002)], ignore_index=True)
    assert advise(family.migrate(repeated), "3 %").done


def test_every_output_with_a_tolerance_must_meet_it(existing, measure):
    table = existing.assign(w=existing["y"] - 4)
    family = Family.fit(table, inputs=["x", "z"], outputs=["y", "w"], process="process")
    runs = measure(family.schema.sample(12), noise=0.01)
    model = family.migrate(runs.assign(w=runs["y"] - 4))
    assert advise(model, {"y": "3 %"}).done
    assert not (both := advise(model, "3 %")).done
    assert "full scale" in str(both.outputs["w"])
    assert np.isfinite(both.outputs["y"].bound)


@pytest.mark.parametrize(("tolerance", "message"), [({}, "No output has"), ({"Y": 1}, "Did you mean 'y'")])
def test_a_missing_or_mistyped_tolerance_is_named(model, tolerance, message):
    with pytest.raises(SimilitudeError, match=message):
        advise(model, tolerance)


def test_a_slip_that_the_model_keeps_is_named_and_counts_once(family, measure):
    runs = measure(family.schema.sample(12), noise=0.0002)
    assert advise(family.migrate(runs), "0.001 %").outputs["y"].contradicted is None
    runs.loc[5, "y"] *= 1.003
    advice = advise(model := family.migrate(runs), "0.03 %")
    assert not model.leave_one_out("y")["suspect"].any()
    assert (advice.outputs["y"].contradicted, advice.outputs["y"].state) == (5, "more runs")
    assert str(advice).startswith("Before planning more, check y in row 5.")
    assert 0.03 * advice.outputs["y"].estimate < 0.3  # per cent: no more than the slip itself


def test_readings_of_zero_leave_no_bound_though_none_is_predicted(family):
    advice = advise(family.migrate(family.schema.sample(6).assign(y=0.0)), "1 %")
    assert str(advice).startswith("Change the tolerance of y.")
