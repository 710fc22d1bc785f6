"""Each format is run by the real tool that a colleague would use, and all must give the same answers."""

import ctypes
import json
import re
import runpy
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from types import SimpleNamespace

import fmpy
import numpy as np
import pytest
from fmpy.validation import validate_fmu
from scipy.io import loadmat

from similitude import SimilitudeError
from similitude.export import export_model
from similitude.export.domain import Domain
from similitude.export.form import reduce
from similitude.export.source import render

GCC = ["gcc", "-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-O2"]
needs_gcc = pytest.mark.skipif(not shutil.which("gcc"), reason="needs gcc")
needs_octave = pytest.mark.skipif(not shutil.which("octave-cli"), reason="needs Octave")

# A corner; beyond it in two inputs; off the constant input; then an unknown level, half a level and NaN.
EDGES = [[500, 3, -1, 3], [900, 3, -7, 3], [500, 3, -1, 4], [1, 4, 0, 3], [1, 1.5, 0, 3], [np.nan, 1, 0, 3]]


def run(*command, folder, stdin=None):
    done = subprocess.run(command, cwd=folder, input=stdin, capture_output=True, encoding="utf-8", check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def trial(hostile, probes, deviation_of):
    points = probes(hostile)
    fuel = hostile.schema.inputs[1]
    numbered = points.assign(**{fuel.name: [1 + fuel.levels.index(level) for level in points[fuel.name]]})

    def check(answers, stated):
        """`answers` has a row for each of the rows: the values, the lower bounds, the upper bounds and the flag."""
        inside, edges = np.split(np.asarray(answers, dtype=float), [len(points)])
        found = deviation_of(hostile, points, *np.split(inside[:, :-1], 3, axis=1))
        assert stated.deviation / 3 < found < 0.1
        assert not inside[:, -1].any()
        assert edges[:, -1].tolist() == [0, 1, 1, 1, 1, 1]
        np.testing.assert_allclose(edges[1:3, :-1], edges[[0, 0], :-1], rtol=1e-6, equal_nan=False)
        assert np.isnan(edges[3:, :-1]).all()

    return SimpleNamespace(rows=np.vstack([numbered.to_numpy(dtype=float), EDGES]), check=check)


def test_python_needs_only_numpy(hostile, trial, tmp_path):
    stated = export_model(hostile, "python", tmp_path / "rig.py")
    site = tmp_path / "site"
    site.mkdir()
    for part in Path(np.__file__).parents[1].glob("numpy*"):
        (site / part.name).symlink_to(part)
    levels = dict(enumerate(hostile.schema.inputs[1].levels, 1))
    columns = dict(zip(hostile.inputs, trial.rows.T.tolist(), strict=True))
    columns[hostile.inputs[1]] = [levels.get(number, "other") for number in trial.rows[:, 1]]
    script = """if True:
        import importlib.util, json, sys
        sys.path[:0] = [".", "site"]
        assert not any(map(importlib.util.find_spec, ["similitude", "scipy", "pandas"]))
        import rig
        points = json.load(sys.stdin)
        answers = {name: array.tolist() for name, array in rig.predict(points).items()}
        single = rig.predict({name: values[0] for name, values in points.items()})["time"]
        json.dump([answers, single, rig.INPUTS, rig.OUTPUTS], sys.stdout)
    """
    printed = run(sys.executable, "-IS", "-Werror", "-c", script, folder=tmp_path, stdin=json.dumps(columns))
    answers, single, inputs, outputs = json.loads(printed)
    names = [name + end for end in ("", "_lower", "_upper") for name in hostile.outputs]
    trial.check(np.transpose([answers[name] for name in [*names, "outside_2"]]), stated)
    assert single == pytest.approx(answers["time"][0])
    assert list(inputs) == hostile.inputs
    assert inputs["end"] == {"unit": "m/s */", "low": -1, "high": 2}
    assert outputs == {output.name: {"unit": output.unit} for output in hostile.schema.outputs}


@needs_gcc
def test_c_compiles_strictly_and_allocates_nothing(hostile, trial, tmp_path):
    stated = export_model(hostile, "c", tmp_path / "2 rig.c")
    (tmp_path / "main.c").write_text(r"""
        #include <stdio.h>
        #define X2_RIG_HEADER_ONLY
        #include "2 rig.c"
        int main(void) {
            double x[X2_RIG_INPUTS], y[3][X2_RIG_OUTPUTS];
            printf("%s|%s|%s|%s|%g@", x2_rig_input_names[0], x2_rig_input_names[X2_RIG_IN_END_2],
                   x2_rig_output_names[0], x2_rig_output_units[X2_RIG_OUT_OUTSIDE], x2_rig_input_high[X2_RIG_IN_END]);
            while (scanf("%lf %lf %lf %lf", x, x + 1, x + 2, x + 3) == 4) {
                int outside = x2_rig_predict(x, y[0], y[1], y[2]);
                for (int k = 0; k < 12; k++) printf("%.17g ", y[k / 4][k % 4]);
                printf("%d\n", outside);
            }
            return 0;
        }
    """)
    run(*GCC, "-c", "2 rig.c", "-o", "rig.o", folder=tmp_path)
    run(*GCC, "main.c", "rig.o", "-o", "main", "-lm", folder=tmp_path)
    assert not re.search("alloc|free", run("nm", "-u", "rig.o", folder=tmp_path))
    given = "\n".join(" ".join(map(repr, row)) for row in trial.rows.tolist())
    about, numbers = run(tmp_path / "main", folder=tmp_path, stdin=given).split("@")
    assert about.split("|") == [hostile.inputs[0], "END", hostile.outputs[0], "°C", "2"]
    trial.check(np.loadtxt(numbers.splitlines()), stated)


@needs_octave
def test_matlab_runs_in_octave(hostile, trial, tmp_path):
    stated = export_model(hostile, "matlab", tmp_path / "rig.m")
    np.savetxt(tmp_path / "points.txt", trial.rows)
    script = """
        warning('error', 'Octave:language-extension'); nargin('rig'); warning('off', 'Octave:language-extension');
        about = rig();
        [value, low, high, outside] = rig(load('points.txt')); answers = [value, low, high, outside];
        [~, quiet] = lastwarn(); rig([900; 1; 0; 3]); [~, warned] = lastwarn(); unusable = rig([NaN, 1, 0, 3]);
        save('-v6', 'answers.mat', 'answers', 'unusable');
        printf('%s|', about.inputs{:}, about.outputs{:}, about.output_units{2}, about.levels{2}{:}, quiet, warned);
    """
    printed = run("octave-cli", "--norc", "--no-history", "--eval", script, folder=tmp_path)
    saved = loadmat(tmp_path / "answers.mat")
    trial.check(saved["answers"], stated)
    assert np.isnan(saved["unusable"]).tolist() == [[True] * 4]
    levels = hostile.schema.inputs[1].levels
    assert printed.split("|") == [*hostile.inputs, *hostile.outputs, "°C", *levels, "", "similitude:outside", ""]


@pytest.mark.parametrize(("name", "usable"), [("rig-d.m", "rig_d.m"), ("2.m", "x2.m"), ("exp.m", "exp_2.m")])
def test_matlab_refuses_a_file_that_it_could_not_call(hostile, tmp_path, name, usable):
    with pytest.raises(SimilitudeError, match=f"Name it {usable}"):
        export_model(hostile, "matlab", tmp_path / name)


@pytest.fixture(scope="module")
def unit(hostile, tmp_path_factory):
    return export_model(hostile, "fmu", tmp_path_factory.mktemp("fmu") / "rig.fmu")


def test_fmu_is_valid_and_describes_itself(hostile, unit):
    assert validate_fmu(str(unit.path)) == []
    variables = {each.name: each for each in fmpy.read_model_description(unit.path).modelVariables}
    assert all(re.fullmatch("[A-Za-z][A-Za-z0-9_]*", name) for name in variables)
    assert not {"end", "time"} & set(variables)
    assert (variables["end_2"].unit, variables["end_2"].min, variables["end_2"].max) == ("m/s */", "-1.0", "2.0")
    assert variables["p"].description.startswith(hostile.inputs[0])
    assert variables["outside_2"].unit == "°C"
    assert "<b>" not in zipfile.ZipFile(unit.path).read("documentation/index.html").decode()


@needs_gcc
def test_fmu_answers_as_soon_as_its_inputs_are_set(trial, unit, tmp_path):
    description = fmpy.read_model_description(unit.path)
    fmu = fmpy.instantiate_fmu(fmpy.extract(unit.path, tmp_path), description, "CoSimulation")
    fmu.setupExperiment()
    fmu.enterInitializationMode()
    fmu.exitInitializationMode()
    outputs = [each.valueReference for each in description.modelVariables if each.causality == "output"]
    answers = []
    for row in trial.rows:
        fmu.setReal([0, 2, 3], row[[0, 2, 3]])
        fmu.setInteger([1], [int(row[1]) if row[1].is_integer() else 0])
        answers.append(fmu.getReal(outputs))
    trial.check(answers, unit)
    with pytest.raises(Exception, match="fmi2SetReal failed"):
        fmu.setReal(outputs[:1], [1.0])
    fmu.freeInstance()


@needs_gcc
@pytest.mark.parametrize("kind", ["ModelExchange", "CoSimulation"])
def test_fmu_follows_a_ramp_out_of_its_range(unit, kind):
    ramp = np.array([(0.0, -1.0), (1.0, 3.0)], dtype=[("time", float), ("end_2", float)])
    result = fmpy.simulate_fmu(
        str(unit.path), fmi_type=kind, input=ramp, output_interval=0.1, output=["end_2", "time_2", "outside"]
    )
    x = result["end_2"]
    assert x.max() > 2.5
    np.testing.assert_allclose(result["time_2"], (np.minimum(x, 2) + 1) / 3 - 0.3, atol=0.01)
    np.testing.assert_array_equal(result["outside"], x > 2)


@needs_gcc
def test_fmu_source_defines_all_that_the_standard_declares(unit, tmp_path):
    """With the standard's own headers, a wrong signature cannot compile."""
    headers = Path(fmpy.__file__).parent / "c-code"
    zipfile.ZipFile(unit.path).extractall(tmp_path)
    declared = set(re.findall(r"(fmi2\w+)TYPE", (headers / "fmi2FunctionTypes.h").read_text().split("*/", 1)[1]))
    for include in ([], [f"-I{headers}"]):
        run(*GCC, *include, "-c", "sources/rig.c", "-o", "rig.o", folder=tmp_path)
        assert set(re.findall(r" T (?:rig_)?(fmi2\w+)", run("nm", "rig.o", folder=tmp_path))) == declared


def test_fmu_without_a_compiler_says_so(model_with, tmp_path, monkeypatch):
    model = model_with({"x": (0, 1)}, {"y": lambda x: (x, 0.1, 0.1)})
    monkeypatch.delenv("CC", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    done = export_model(model, "fmu", tmp_path / "rig.fmu")
    assert "NO binary" in str(done)
    assert validate_fmu(str(done.path)) == []
    before = done.path.read_bytes()
    monkeypatch.setenv("CC", f"{sys.executable} -c 'raise SystemExit(1)'")
    with pytest.raises(SimilitudeError, match="could not compile"):
        export_model(model, "fmu", done.path)
    monkeypatch.setenv("CC", "absent-cc")
    with pytest.raises(SimilitudeError, match="CC names 'absent-cc'"):
        export_model(model, "fmu", done.path)
    assert done.path.read_bytes() == before


@needs_gcc
@needs_octave
def test_detail_along_one_input_takes_a_second_layer_in_every_language(model_with, probes, deviation_of, tmp_path):
    def band(a, b, c):
        return np.exp(a * b) + np.sin(2 * c + b) + 0.1 * np.sin(40 * a), 0.01, 0.01

    model = model_with(dict.fromkeys("abc", (0, 1)), {"y": band})
    points = probes(model)
    form, _ = reduce(Domain.of(model, {}, 0.95, True), 0.1, None, None)
    for suffix in ("py", "c", "m"):
        (tmp_path / f"rig.{suffix}").write_text(render(f"model.{suffix}.jinja", form, [], "rig"))
    module = runpy.run_path(str(tmp_path / "rig.py"))
    assert len(module["_CURVES"][0]["layers"]) == 2
    in_python = np.array(list(module["predict"](points).values())[:3])

    run(*GCC, "-shared", "-fPIC", "rig.c", "-o", "rig.so", "-lm", folder=tmp_path)
    predict, in_c = ctypes.CDLL(tmp_path / "rig.so").rig_predict, np.zeros((len(points), 3, 1))
    for point, answers in zip(points.to_numpy().copy(), in_c, strict=True):
        predict(*(array.ctypes for array in (point, *answers)))

    np.savetxt(tmp_path / "points.txt", points)
    script = "[y, low, high] = rig(load('points.txt')); printf('%.17g ', y, low, high)"
    in_octave = np.array(
        run("octave-cli", "--norc", "--no-history", "--eval", script, folder=tmp_path).split(), dtype=float
    )
    for answers in (in_python, in_c[..., 0].T, in_octave):
        assert deviation_of(model, points, *answers.reshape(3, -1, 1)) < 0.1
