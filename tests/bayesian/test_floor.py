import numpy as np
import pandas as pd
import pytest
from scipy.stats import truncnorm

from similitude.methods.bayesian.floor import Floor

MIDDLES = np.array([-30.0, -2.0, 0.0, 0.5, 3.0, 40.0])


@pytest.mark.parametrize("sign", [1.0, -1.0])
def test_the_value_and_the_ends_are_quantiles_of_the_cut_normal(sign):
    floor, sd = Floor(sign, 1e6, reached=False), np.full(len(MIDDLES), 2.0)
    cut = truncnorm(-MIDDLES / sd, np.inf, MIDDLES, sd)
    assert sign * floor.median(sign * MIDDLES, sd) == pytest.approx(cut.median())
    assert sign * np.array(floor.ends(sign * MIDDLES, 1.644853627 * sd, 0.9)) == pytest.approx(
        np.array(cut.interval(0.9))
    )


def test_an_output_that_has_reached_zero_may_rest_on_it():
    floor, sd = Floor(1.0, 1.0, reached=True), np.ones(3)
    assert floor.median(np.array([-1.0, -0.2, 1.0]), sd) == pytest.approx([0, 0, 1], abs=0.005)
    assert (floor.ends(np.array([-1.0, 0.0, 1.0]), 2 * sd, 0.95)[0] < 1e-3).all()


def test_a_line_that_would_cross_zero_gives_small_values_but_not_absurd_ones(rigs):
    def line(count, seed, slope):
        rows = rigs.points(count, seed)
        return rows.assign(y=1.1 - slope * rows["a"] + 0.01 * np.random.default_rng(seed).standard_normal(count))

    existing = pd.concat([line(40, k, 1 - k / 20).assign(rig=k) for k in range(3)])
    model = rigs.fit(existing).migrate(line(8, 7, 1.0))
    beyond = pd.DataFrame({"a": np.linspace(0.9, 1.4, 30), "b": 0.5})
    found = model.predict(beyond)
    assert found["y"].between(1e-4, 0.25).all()
    assert ((found["y_lower"] > 0) & (found["y_lower"] < found["y"]) & (found["y"] < found["y_upper"])).all()
    assert model.evaluate(beyond.to_numpy())[:, 0] == pytest.approx(found["y"].to_numpy())
