import numpy as np
import pandas as pd

from similitude import Family, load

X = np.linspace(0, 1, 11)
EXISTING = pd.concat(pd.DataFrame({"x": X, "y": s * (1 + X**2), "z": s + X, "size": s}) for s in (1, 2, 3))
ROLES = {"inputs": ["x"], "outputs": ["y", "z"], "process": "size", "configuration": ["size"]}


def flags(model, x):
    return model.predict({"x": x})["extrapolates"].tolist()


def test_a_point_extrapolates_where_one_output_was_never_measured():
    family = Family.fit(EXISTING.assign(z=EXISTING["z"].where(EXISTING["x"] < 0.45)), **ROLES)
    assert flags(family.migrate({"x": 0.9, "y": 3.6}), [0.0, 0.4, 0.8]) == [False, False, True]
    assert flags(family.migrate({"x": 0.9, "z": 2.9}), [0.8, 1.0]) == [False, True]
    assert flags(family.only("y").migrate(), [0.8]) == [False]


def test_a_remote_configuration_extrapolates_until_it_has_runs(tmp_path):
    family, runs = Family.fit(EXISTING, **ROLES), pd.DataFrame({"x": X, "y": 50 * (1 + X**2), "z": 50 + X})[::5]
    family.migrate(runs[:1], {"size": 50}).save(tmp_path / "model.json")
    assert all(flags(load(tmp_path / "model.json"), X))
    assert not any(flags(family.migrate(runs, {"size": 50}), X))
    assert not any(flags(family.migrate(None, {"size": 4}), X))
    assert not any(flags(family.migrate(), X))
