"""Time each feature through Python and the command line, on small and large inputs, with peak memory.

Usage: python benchmarks/speed.py [WORD ...]     runs the jobs whose names hold one of the words; by default, all

Each job has a process of its own. A Python job's time leaves out imports and set-up; a command's is all of it.
Where SMT is installed, its multi-fidelity kriging is timed on the same predictions.
"""

import importlib.util
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path


def rows(count, inputs, outputs, size, seed):
    """Runs of one process of a made-up family."""
    import numpy as np
    import pandas as pd

    generator = np.random.default_rng(seed)
    x = generator.random((count, inputs))
    along, taps = x @ (1 / np.arange(1, inputs + 1)), np.linspace(0, 1, outputs)
    y = 3 + size * np.sin(2.5 * along[:, None] + 2 * taps) / 3 + np.sqrt(size) * x[:, -1:] ** 2 + taps
    y += generator.normal(0, 0.005, y.shape)
    return pd.DataFrame(np.hstack([x, y]), columns=[*names("x", inputs), *names("y", outputs)])


def names(letter, count):
    return [f"{letter}{k}" for k in range(count)]


def existing(relatives=4, each=100, inputs=3, outputs=1):
    import pandas as pd

    sizes = [1 + 2 * k / relatives for k in range(relatives)]
    return pd.concat([rows(each, inputs, outputs, size, k).assign(rig=f"rig{k}") for k, size in enumerate(sizes)])


def fitting(runs=10, method="bayesian", workers=None, **shape):
    from similitude import Family

    table, inputs, outputs = existing(**shape), shape.get("inputs", 3), shape.get("outputs", 1)
    new = rows(runs, inputs, outputs, 1.8, 99)
    roles = {"inputs": names("x", inputs), "outputs": names("y", outputs), "process": "rig", "method": method}
    Family.fit(existing(2, 8, inputs, outputs), **roles | {"outputs": ["y0"]})  # imports
    return lambda: Family.fit(table, **roles, workers=workers).migrate(new, workers=workers)


def updating():
    from similitude import Family

    family = Family.fit(existing(), inputs=names("x", 3), outputs=["y0"], process="rig")
    new, points = rows(10, 3, 1, 1.8, 99), rows(100, 3, 1, 1.8, 7)
    return lambda: family.migrate(new).predict(points)


def using(action, count=1, inputs=3, **shape):
    model, points = fitting(inputs=inputs, **shape)(), rows(count, inputs, 1, 1.8, 7)
    first = points.to_numpy()[0, :inputs]
    return {
        "predict": lambda: model.predict(points),
        "evaluate": lambda: model.evaluate(first),
        "suggest": lambda: model.suggest(4, points),
        "explain": lambda: model.surrogates[0].assess(),
    }[action]


def smt_predicting(count, inputs=3, variances=True):
    from smt.applications.mfk import MFK

    model = MFK(theta0=[1.0] * inputs, print_global=False, eval_noise=True, corr="matern52", hyper_opt="Cobyla")
    old, new = rows(100, inputs, 1, 2.0, 0).to_numpy(), rows(10, inputs, 1, 1.8, 99).to_numpy()
    model.set_training_values(old[:, :-1], old[:, -1], name=0)
    model.set_training_values(new[:, :-1], new[:, -1])
    model.train()
    x = rows(count, inputs, 1, 1.8, 7).to_numpy()[:, :-1]
    parts = [x[start : start + 2000] for start in range(0, count, 2000)]  # all at once would take many gigabytes
    return lambda: [(model.predict_values(part), variances and model.predict_variances(part)) for part in parts]


PYTHON = {
    "fit, 4 relatives of 100 rows": fitting,
    "fit, the staged method": partial(fitting, method="staged"),
    "fit, 20 relatives of 1,000 rows": partial(fitting, relatives=20, each=1000),
    "fit, 20 relatives of 10,000 rows": partial(fitting, relatives=20, each=10_000),
    "fit, 20 inputs": partial(fitting, inputs=20, each=300, runs=30),
    "fit, 50 new runs": partial(fitting, runs=50),
    "fit, 500 new runs": partial(fitting, runs=500),
    "fit, 20 outputs": partial(fitting, outputs=20),
    "fit, 200 outputs": partial(fitting, outputs=200),
    "fit, 200 outputs, 2 workers": partial(fitting, outputs=200, workers=2),
    "update and predict 100 points": updating,
    "explain": partial(using, "explain"),
    "suggest 4 of 1,000": partial(using, "suggest", 1000),
    "suggest 4 of 100,000": partial(using, "suggest", 100_000),
    "evaluate one point": partial(using, "evaluate"),
    "evaluate one point, SMT": partial(smt_predicting, 1, variances=False),
    "predict one point": partial(using, "predict"),
    "predict one point, SMT": partial(smt_predicting, 1),
    "predict a million, 3 inputs": partial(using, "predict", 10**6),
    "predict a million, 3 inputs, SMT": partial(smt_predicting, 10**6),
    "predict a million, 1 input": partial(using, "predict", 10**6, inputs=1),
    "predict a million, 1 input, SMT": partial(smt_predicting, 10**6, inputs=1),
}

TOOL = [sys.executable, "-m", "similitude"]
STUDIES = {
    "small": {"relatives": 3, "each": 200, "inputs": 1, "outputs": 2},
    "large": {"relatives": 20, "each": 10_000},
    "wide": {"outputs": 200},
}
ON_A_STUDY = {
    "fit": ["fit"],
    "fit again": ["fit"],
    "plan": ["plan"],
    "predict": ["predict", "--points", "points.csv", "--output", "predicted.csv"],
    "verify": ["verify", "--runs", "unseen.csv"],
    "report": ["report"],
    "rehearse": ["rehearse"],
    "export": ["export", "--to", "c"],
}


def write_study(name):
    """Into the current folder. Prints the arguments of `init`."""
    shape = STUDIES[name]
    inputs, outputs = shape.get("inputs", 3), shape.get("outputs", 1)
    existing(**shape).to_csv("old.csv", index=False)
    rows(20, inputs, outputs, 1.8, 99).to_csv("new.csv", index=False)
    rows(8, inputs, outputs, 1.8, 98).to_csv("unseen.csv", index=False)
    rows(100_000 if name == "large" else 100, inputs, 0, 1.8, 7).to_csv("points.csv", index=False)
    roles = ["--inputs", ",".join(names("x", inputs)), "--outputs", ",".join(names("y", outputs))]
    print("init old.csv --process rig --runs new.csv --tolerance 2%", *roles)


def write_demo(folder, method):
    run([*TOOL, "demo"], folder)
    if method != "staged":
        text = (settings := folder / "demo" / "study.toml").read_text()
        settings.write_text(text.replace('method = "staged"', f'method = "{method}"').replace("pairs =", "# pairs ="))
        run([*TOOL, "fit", "demo"], folder)


def time_python(name):
    """The best of as many repeats as fit in a second."""
    job, times = PYTHON[name](), []
    while sum(times) < 1:
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    print(min(times))


def run(command, folder):
    """The wall time, the peak memory of the largest process in MB, and what was printed."""
    start = time.perf_counter()
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in ((0, 1, 3) if "verify" in command else (0,)):
        raise SystemExit(f"{command[:6]} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1024, printed


def show(name, seconds, memory):
    print(
        f"| {name} | {f'{seconds:.3g} s' if seconds > 0.1 else f'{1000 * seconds:.3g} ms'} | {memory:.0f} MB |",
        flush=True,
    )


def main(words):
    def wanted(name):
        return not words or any(word in name for word in words)

    def command(name, arguments, folder, repeats=1):
        if wanted(name):
            show(name, *min(run(arguments, folder)[:2] for _ in range(repeats)))

    print("| job | time | peak memory |\n|---|---|---|")
    itself = [sys.executable, Path(__file__).resolve()]
    for name in filter(wanted, PYTHON):
        if "SMT" not in name or importlib.util.find_spec("smt"):
            _, memory, printed = run([*itself, "--python", name], None)
            show(name, float(printed), memory)
    with tempfile.TemporaryDirectory() as folder:
        for modules in ("pandas", "pandas, scipy", "pandas, scipy.linalg, scipy.optimize"):
            command(f"`import {modules}`", [sys.executable, "-c", f"import {modules}"], folder, 5)
        command("`similitude --help`", [*TOOL, "--help"], folder, 5)
        command("`similitude demo`", [*TOOL, "demo"], folder)
    for method in ("staged", "bayesian"):
        evening = {f"`similitude {action}`, the demo's study, {method}": action for action in ("fit", "plan")}
        if any(map(wanted, evening)):
            with tempfile.TemporaryDirectory() as folder:
                write_demo(Path(folder), method)
                for name, action in evening.items():
                    command(name, [*TOOL, action, "demo"], folder, 5)
    for study in STUDIES:
        if not any(wanted(f"`similitude {action}`, {study} study") for action in ("init", *ON_A_STUDY)):
            continue
        with tempfile.TemporaryDirectory() as folder:
            init = run([*itself, "--study", study], folder)[2].split()
            for action, arguments in {"init": init, **ON_A_STUDY}.items():
                name = f"`similitude {action}`, {study} study"
                if not wanted(name) and action in ("init", "fit"):  # the others need these
                    run([*TOOL, *arguments], folder)
                repeats = 3 if study == "small" and action in ("fit again", "plan") else 1
                command(name, [*TOOL, *arguments], folder, repeats)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--python", job]:
            time_python(job)
        case ["--study", study]:
            write_study(study)
        case words:
            main(words)
