import numpy as np
import pandas as pd
import pytest

from similitude import Family, campaign


@pytest.mark.filterwarnings("error")
def test_a_hundred_outputs_raise_no_warning():
    x, taps = np.tile(np.linspace(0, 1, 6), 2), [f"tap {k}" for k in range(104)]
    readings = pd.DataFrame(
        np.sin(x[:, None] + np.arange(len(taps))) * np.repeat([[1], [1.1]], 6, axis=0), columns=taps
    )
    existing = readings.assign(x=x, rig=np.repeat(["a", "b"], 6))
    family = Family.fit(existing, inputs=["x"], outputs=taps, process="rig")
    assert family.migrate().predict({"x": 0.5}).shape == (1, 3 * len(taps) + 1)
    assert len(campaign.rehearse(family, 1, compare=False).trials) == 2
