import runpy
import sys

import numpy as np
import pandas as pd
import pytest

from similitude import Family, Study
from similitude.cli import main
from similitude.export import lookup

SETTINGS = """
format = 1
process = "rig"
[[files]]
path = "old/*.csv"
[new]
name = "d"
[inputs.x]
[outputs.y]
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    x = np.tile(np.linspace(0, 1, 15), 3)
    y = np.repeat([10, 12, 11], 15) * (2 + np.sin(5 * x)) + np.random.default_rng(0).normal(0, 0.05, 45)
    (folder / "old").mkdir()
    table = pd.DataFrame({"rig": np.repeat(["a", "b", "d"], 15), "x [m]": x, "y [kPa]": y})
    table.to_csv(folder / "old" / "rigs.csv", index=False)
    (folder / "study.toml").write_text(SETTINGS)
    study = Study.open(folder)
    study.model().save(study.model_path)
    return folder


@pytest.fixture
def export(folder, monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.chdir(folder)
        monkeypatch.setattr(sys, "argv", ["similitude", "export", *arguments])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, *capsys.readouterr()

    return run


def test_it_writes_the_saved_model_and_prints_the_deviation(export, folder):
    status, printed, errors = export("--to", "python", "--range", "x=0.2:0.6", "--level", "0.5")
    assert (status, errors) == (0, "")
    assert "within the 10 % allowed" in printed
    exported = runpy.run_path(str(folder / "export" / "surrogate.py"))
    assert exported["INPUTS"] == {"x": {"unit": "m", "low": 0.2, "high": 0.6}}
    truth = Study.open(folder).saved_model().predict({"x": 0.4}, level=0.5).iloc[0]
    assert abs(exported["predict"]({"x": 0.4})["y_upper"] - truth.y_upper) < 0.1 * (truth.y_upper - truth.y_lower)


def test_a_miss_has_its_own_exit_status(export, folder, monkeypatch):
    monkeypatch.setitem(lookup.MOST_CELLS, ".csv", 20)
    status, _, errors = export("--to", "table", "--output", "coarse.csv")
    assert status == 1
    assert errors.count("MORE than the 10 % allowed") == 1
    assert len(pd.read_csv(folder / "coarse.csv")) <= 4


@pytest.mark.parametrize("output", ["old/rigs.csv", "old/rigs", "old/../old/new.csv", "runs/001.csv"])
def test_it_never_writes_where_the_study_reads(export, folder, output):
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    status, _, errors = export("--to", "table", "--output", output)
    assert status == 2
    assert errors.startswith("error: ")
    assert {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()} == before


def test_a_range_that_cannot_be_read(export):
    assert export("--to", "c", "--range", "x=1")[::2] == (
        2,
        "error: The range 'x=1' cannot be read. Write it like phi=0.3:0.6.\n",
    )


@pytest.mark.parametrize(
    ("to", "name"), [("c", "a.c"), ("fmu", "a.fmu"), ("table", "a.csv"), ("table", "a.xlsx"), ("table", "a.mat")]
)
def test_it_replaces_an_earlier_export_and_nothing_else(export, tmp_path, to, name):
    path = tmp_path / name
    assert [export("--to", to, "--output", str(path))[0] for _ in range(2)] == [0, 0]
    path.write_text("x,y\n1,2\n")
    status, _, errors = export("--to", to, "--output", str(path))
    assert (status, path.read_text()) == (2, "x,y\n1,2\n")
    assert "not an earlier export" in errors


def test_printed_predictions_far_from_zero_are_told_apart(tmp_path, capsys, monkeypatch):
    t = np.linspace(0, 1, 15)
    old = pd.DataFrame({"f": 1e9 + 500 * t, "p": 101325 + np.sin(3 * t)})
    model = Family.fit(old, inputs=["f"], outputs=["p"]).migrate(old[::2])
    model.save(tmp_path / "rig.json")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        sys, "argv", ["similitude", "predict", "--model", "rig.json", "--at", "f=1000000100,1000000200"]
    )
    with pytest.raises(SystemExit):
        main()
    f, value, lower, upper = np.loadtxt(capsys.readouterr().out.splitlines()[2:], usecols=range(4)).T
    assert f.tolist() == [1000000100, 1000000200]
    assert ((lower < value) & (value < upper)).all()
