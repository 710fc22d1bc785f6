import shutil
import subprocess

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy.interpolate import RegularGridInterpolator

from similitude import SimilitudeError, read_table
from similitude.export import DeviationWarning, export_model, lookup

ENDS = ("", "_lower", "_upper")


@pytest.fixture(scope="module")
def model(model_with):
    def band(p, a, b, x):
        y = np.log1p(999 * p) + np.sin(4 * x) + b
        return y, 0.2, 0.3

    ranges = {"p": (1.0, 1000.0), "=fuel": ["=C2H4", "H2"], "x": (-1.0, 1.0)}
    return model_with(ranges, {"y": band}, units={"p": "kPa", "y": "N"})


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_a_sheet_interpolates_to_the_model(model, probes, deviation_of, tmp_path, suffix):
    done = export_model(model, "table", tmp_path / f"table{suffix}")
    table = read_table(done.path)
    assert list(table.columns) == ["p", "=fuel", "x", "y", "y_lower", "y_upper", "extrapolates"]
    assert (table.attrs["units"]["p"], table.attrs["units"]["y_upper"]) == ("kPa", "N")
    assert table[["p", "x"]].agg(["min", "max"]).to_numpy().tolist() == [[1, -1], [1000, 1]]
    pd.testing.assert_frame_equal(table.iloc[:, 3:], model.predict(table), check_dtype=False)
    for fuel, points in probes(model, 2000).groupby("=fuel"):
        maps = [table[table["=fuel"] == fuel].pivot(index="p", columns="x", values="y" + end) for end in ENDS]
        answers = [RegularGridInterpolator((m.index, m.columns), m.to_numpy())(points[["p", "x"]]) for m in maps]
        assert done.deviation / 2 < deviation_of(model, points, *np.array(answers)[..., None]) < 0.1
    if suffix == ".xlsx":
        assert all(cell.data_type != "f" for row in openpyxl.load_workbook(done.path).active for cell in row)


def test_the_grid_is_fine_only_where_it_must_be(model_with, tmp_path):
    """A chord of length h misses x² by h²/4, and misses a straight line by nothing."""
    model = model_with({"x": (0, 1), "z": (0, 1)}, {"y": lambda x, z: (x**2 + z, 0.005, 0.005)})
    done = export_model(model, "table", tmp_path / "table.csv")
    table = pd.read_csv(done.path)
    assert table["z"].nunique() == 2
    assert 17 <= table["x"].nunique() <= 40
    assert done.deviation == pytest.approx(np.diff(table["x"].unique()).max() ** 2 / 4 / 0.01, rel=0.01)


@pytest.mark.skipif(not shutil.which("octave-cli"), reason="needs Octave")
def test_a_mat_file_interpolates_in_octave(model, probes, deviation_of, tmp_path):
    export_model(model, "table", tmp_path / "table.mat")
    points = probes(model)
    np.savetxt(tmp_path / "points.txt", points.assign(**{"=fuel": 1 + (points["=fuel"] == "H2")}))
    script = """
        t = load('table.mat'); x = [load('points.txt'); 2000, 1, 0];
        at = @(y) interpn(t.breakpoints{:}, y{1}, x(:, 1), x(:, 2), x(:, 3));
        printf('%s ', t.inputs{:}, t.input_units{1}, t.levels{2}{:}, t.outputs{:}, t.output_units{:});
        printf('\\n%.17g %.17g %.17g', [at(t.value), at(t.low), at(t.high)]');
    """
    command = ["octave-cli", "--norc", "--no-history", "--eval", script]
    about, *rows, beyond = subprocess.check_output(command, cwd=tmp_path, text=True).splitlines()
    assert about.split() == ["p", "=fuel", "x", "kPa", "=C2H4", "H2", "y", "N"]
    assert deviation_of(model, points, *np.loadtxt(rows).T[..., None]) < 0.1
    assert beyond == "NA NA NA"


def test_a_constant_input_has_one_breakpoint(model_with, tmp_path):
    model = model_with({"x": (0, 1), "z": (3, 3)}, {"y": lambda x, z: (x**2, 0.1, 0.1)})
    done = export_model(model, "table", tmp_path / "table.csv")
    assert 0 < done.deviation < 0.1
    assert pd.read_csv(done.path)["z"].unique().tolist() == [3]


def test_a_grid_that_cannot_be_fine_enough_says_so(model_with, tmp_path, monkeypatch):
    model = model_with({f"x{k}": (0, 1) for k in range(8)}, {"y": lambda *x: (sum(each**2 for each in x), 0.05, 0.05)})
    monkeypatch.setitem(lookup.MOST_CELLS, ".csv", 12 * 7000)
    with pytest.warns(DeviationWarning, match="MORE than the 10 % allowed.*7,000 points. Export to matlab"):
        done = export_model(model, "table", tmp_path / "table.csv")
    assert not done.met
    assert len(pd.read_csv(done.path)) == 3**8
    monkeypatch.setitem(lookup.MOST_CELLS, ".csv", 12 * 200)
    with pytest.raises(SimilitudeError, match="coarsest table of these inputs has 256 rows"):
        export_model(model, "table", tmp_path / "table.csv")


@pytest.mark.parametrize("x", [np.linspace(0.2, 0.8, 9).round(3), np.array([np.nextafter(0.2, 1), 0.5, 0.8])])
def test_runs_at_round_settings_give_a_small_table(model_with, tmp_path, x):
    bands = {"y": lambda x: (2 + np.sin(3 * x), 0.02, 0.02)}
    done = export_model(model_with({"x": (0.2, 0.8)}, bands, runs={"x": x, "y": 1 + x}), "table", tmp_path / "t.csv")
    assert done.met
    assert len(pd.read_csv(done.path)) < 50


def test_an_input_that_spans_decades_is_resolved_at_its_low_end(model_with, tmp_path):
    def band(t):
        y = np.sqrt(1 + 1e7 * t)
        return y, 0.1 * y, 0.1 * y

    done = export_model(model_with({"x": (1.0, 1e7)}, {"y": band}), "table", tmp_path / "table.csv")
    assert done.met
    assert len(pd.read_csv(done.path)) < 100
