"""Whatever the shape of the data, a model is finite, ordered and silent."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from similitude import Family

LAYOUTS = [lambda u: u, np.round, lambda u: 10 ** (6 * u), lambda u: 1e-9 * u, lambda u: 0 * u + 3]
RESPONSES = [
    np.sin,
    lambda s: np.exp(25 * s),
    np.zeros_like,
    lambda s: -np.exp(s),
    np.round,
    lambda s: 1e-20 * (s + 1),
    lambda s: np.maximum(s - 0.4, 0),
]


@pytest.mark.filterwarnings("error")
@given(
    method=st.sampled_from(["bayesian", "bayesian", "staged"]),
    sizes=st.lists(st.sampled_from([1, 2, 3, 8, 30]), min_size=1, max_size=4),
    runs=st.sampled_from([0, 1, 2, 3, 7]),
    inputs=st.sampled_from([["a"], ["a", "b", "c"]]),
    layouts=st.tuples(*[st.sampled_from(LAYOUTS)] * 2),
    responses=st.tuples(*[st.sampled_from(RESPONSES)] * 2),
)
def test_any_data_gives_a_usable_model(method, sizes, runs, inputs, layouts, responses):
    generator = np.random.default_rng(0)

    def rows(count, which):
        u = generator.random((count, len(inputs)))
        return pd.DataFrame(layouts[which](u), columns=inputs).assign(y=responses[which](u.mean(axis=1)))

    existing = pd.concat([rows(size, 0).assign(rig=k) for k, size in enumerate(sizes)])
    model = Family.fit(existing, inputs=inputs, outputs=["y"], process="rig", method=method).migrate(rows(runs, 1))
    points = rows(6, 1)
    found = model.predict(points)
    assert np.isfinite(found[["y", "y_lower", "y_upper"]]).all(axis=None)
    assert ((found["y_lower"] <= found["y"]) & (found["y"] <= found["y_upper"])).all()
    assert model.suggest(2, points).index.is_unique
    assert model.explain()["y"].runs == runs
