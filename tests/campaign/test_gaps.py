import numpy as np
import pandas as pd
import pytest

from similitude import Family
from similitude.campaign import Space, advise, gaps, loop, plan


def second(table, size=1.5):
    return 5 + size * np.cos(3 * table["x"] * table["z"]) + size * table["x"]


@pytest.fixture(scope="module", params=["bayesian", "staged"])
def pair(request, existing):
    table = existing.assign(w=second(existing, existing["process"].map({"a": 1.0, "b": 1.3, "c": 2.0})))
    return Family.fit(table, inputs=["x", "z"], outputs=["y", "w"], process="process", method=request.param)


def test_plans_stop_going_where_an_output_never_comes(pair, measure):
    runs = None
    for _ in range(8):
        sheet = measure(plan(pair.migrate(runs), 3, tolerance="1 %")[["x", "z"]])
        runs = pd.concat([runs, sheet.assign(w=second(sheet).where(sheet["x"] < 0.65))], ignore_index=True)
    assert runs["w"].tail(12).isna().sum() <= 4  # the area's share


def test_the_loop_ends_though_an_output_never_comes_in_one_area_and_says_so(pair, measure, tmp_path):
    def simulate(setting):
        return {"y": measure(pd.DataFrame([setting]))["y"][0], "w": second(setting) if setting["x"] < 0.6 else None}

    outcome = loop(pair, simulate, "1.5 %", budget=60, batch=4, journal=tmp_path / "loop.json")
    standings = outcome.advice.outputs
    assert (outcome.verified, standings["y"].unmeasured) == (True, 0)
    assert (2 / 8) ** 2 <= standings["w"].unmeasured < 0.5  # two such runs may write off no more than that
    assert "where the runs do not give w" in str(standings["w"])
    assert "where the runs do not give w" in str(outcome.verification)


@pytest.mark.parametrize("dead", [[3], [11], [0, 1, 2, 3, 4]])
def test_a_sensor_that_was_dead_for_a_while_marks_no_area(pair, measure, points, dead):
    runs = measure(points(12)).sort_values("x", ignore_index=True)
    model = pair.migrate(runs.assign(w=second(runs).drop(dead)))
    assert not gaps.risk(model, "w", model.measured.x).any()
    assert advise(model, "1 %").outputs["w"].unmeasured == 0


def test_scattered_gaps_mark_no_area(pair, measure):
    runs = measure(pair.schema.sample(16))
    model = pair.migrate(runs.assign(w=second(runs).drop([1, 6, 8, 15])))
    assert advise(model, "1 %").outputs["w"].unmeasured == 0


def test_a_setting_that_lacked_an_output_gets_one_more_try(pair, measure):
    allowed = pd.DataFrame({"x": [1.0, 0.0, 0.9], "z": 0.0})
    whole, partial = measure(allowed.iloc[[0]]).assign(w=second), measure(allowed.iloc[[1]])
    for tries, offered, expected in ((1, [0, 1], 1), (2, [1, 2], 2)):
        model, table = pair.migrate(pd.concat([whole, *[partial] * tries], ignore_index=True)), allowed.iloc[offered]
        assert list(model.suggest(1, table).index) == list(plan(model, 1, Space(candidates=table)).index) == [expected]
