import sys

import numpy as np
import pandas as pd
import pytest

from similitude import Family
from similitude.cli import main

STUDY = """format = 1
limits = ["x + z <= 1.7"]
[[files]]
path = "old.csv"
[inputs.x]
range = [0, 1]
step = 0.01
[inputs.z]
levels = [0, 0.25, 0.5, 0.75, 1]
slow = true
[outputs.y]
tolerance = "2 %"
"""


def response(x, z, size=1.5):
    return 3 + size * np.sin(2.5 * x + 0.1 * size) + z * (1 + 0.2 * size * x)


@pytest.fixture(scope="session")
def measure():
    """The new process, measured at a table's settings."""

    def measure(table, noise=0.0, seed=0):
        scatter = noise * np.random.default_rng(seed).normal(size=len(table))
        return table.assign(y=response(table["x"], table["z"]) + scatter)

    return measure


@pytest.fixture(scope="session")
def points():
    return lambda count, seed=0: pd.DataFrame(np.random.default_rng(seed).random((count, 2)), columns=["x", "z"])


@pytest.fixture(scope="session")
def existing():
    x, z = (grid.ravel() for grid in np.meshgrid(np.linspace(0, 1, 7), np.linspace(0, 1, 4)))
    sizes = {"a": 1.0, "b": 1.3, "c": 2.0}
    parts = [pd.DataFrame({"process": name, "x": x, "z": z, "y": response(x, z, size)}) for name, size in sizes.items()]
    return pd.concat(parts, ignore_index=True)


@pytest.fixture(scope="session")
def families(existing):
    roles = {"inputs": ["x", "z"], "outputs": ["y"], "process": "process"}
    return {method: Family.fit(existing, method=method, **roles) for method in ("bayesian", "staged")}


@pytest.fixture(scope="session")
def family(families):
    return families["bayesian"]


@pytest.fixture(scope="session", params=["bayesian", "staged"])
def either_family(request, families):
    return families[request.param]


@pytest.fixture(scope="session")
def model(family, measure):
    return family.migrate(measure(family.schema.sample(12)))


@pytest.fixture
def folder(tmp_path, existing):
    existing.to_csv(tmp_path / "old.csv", index=False)
    (tmp_path / "study.toml").write_text(STUDY)
    return tmp_path


@pytest.fixture
def similitude(monkeypatch, capsys):
    """Run a command line in this process, and return its exit status and all that it printed."""

    def run(*words):
        monkeypatch.setattr(sys, "argv", ["similitude", *map(str, words)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, "".join(capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def dask_client():
    distributed = pytest.importorskip("distributed")
    # Even with no dashboard the scheduler serves health checks, by default on port 8787 of every interface.
    local = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client
