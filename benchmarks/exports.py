"""Check that exports stay close to their models, on a folder of families.

    python benchmarks/exports.py [FAMILY ...] [--method staged] [--to table] [--runs 20] [--families FOLDER]

Each family's first process plays the new one. The written file is judged on its own, at points that the export never
saw: random ones, and the family's real settings. The exit status is 1 if a miss went unreported.
"""

import argparse
import json
import runpy
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.interpolate import RegularGridInterpolator
from scipy.io import loadmat

from similitude import Family, Model
from similitude.export import DeviationWarning, export_model

FAMILIES = Path(__file__).resolve().parents[2] / "shared" / "yardstick" / "families"
ENDS = ("", "_lower", "_upper")


def model_of(folder: Path, method: str, runs: int) -> tuple[Model, pd.DataFrame]:
    """A model from up to four relatives of 100 rows, and the settings of all the family's rows."""
    about = json.loads((folder / "family.json").read_text())
    inputs, outputs, configuration = about["inputs"], about["outputs"][:2], about["configuration"]
    table = pd.read_csv(folder / "data.csv", dtype={"process": str}).dropna(subset=inputs + outputs)
    processes = dict(list(table.sample(frac=1, random_state=0).groupby("process")))
    new = processes.pop(about.get("targets", list(processes))[0])
    existing = pd.concat(rows.head(100) for rows in list(processes.values())[:4])
    family = Family.fit(
        existing, inputs=inputs, outputs=outputs, process="process", configuration=configuration, method=method
    )
    return family.migrate(new.head(runs)), pd.concat([existing, new.head(500)])[inputs]


def read_back(path: Path, model: Model, points: pd.DataFrame) -> pd.DataFrame:
    """The file's answers, at those of the points that are inside its ranges."""
    if path.suffix == ".py":
        answers = pd.DataFrame(runpy.run_path(str(path))["predict"](points))
        return answers[~answers["outside"]]
    stored = loadmat(path)
    axes = [axis.ravel() for axis in stored["breakpoints"][0]]
    answers = {
        name + end: RegularGridInterpolator(axes, y.reshape(*map(len, axes)), bounds_error=False)(points.to_numpy())
        for key, end in zip(("value", "low", "high"), ENDS, strict=True)
        for name, y in zip(model.outputs, stored[key][0], strict=True)
    }
    return pd.DataFrame(answers).dropna()


def judge(model: Model, settings: pd.DataFrame, path: Path) -> float:
    random = np.random.default_rng(1)
    drawn = pd.DataFrame({v.name: random.uniform(v.low, v.high, 5000) for v in model.schema.inputs})
    points = pd.concat([drawn, settings], ignore_index=True)
    answers = read_back(path, model, points)
    truth = model.predict(points.loc[answers.index])
    return max(
        ((answers[name + end] - truth[name + end]).abs() / (truth[f"{name}_upper"] - truth[f"{name}_lower"])).max()
        for name in model.outputs
        for end in ENDS
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="FAMILY")
    parser.add_argument("--families", type=Path, default=FAMILIES)
    parser.add_argument("--method", default="bayesian")
    parser.add_argument("--to", choices=["python", "table"], default="python")
    parser.add_argument("--runs", type=int, default=20)
    given = parser.parse_args()
    warnings.simplefilter("ignore", DeviationWarning)
    print(f"{'family':24}{'inputs':>7}{'stated':>9}{'found':>9}{'CPU s':>8}{'kB':>9}")
    unreported = 0
    for name in given.names or sorted(path.parent.name for path in given.families.glob("*/family.json")):
        model, settings = model_of(given.families / name, given.method, given.runs)
        with tempfile.TemporaryDirectory() as folder:
            start = time.process_time()
            done = export_model(model, given.to, Path(folder, "model.mat" if given.to == "table" else "model.py"))
            seconds, size = time.process_time() - start, done.path.stat().st_size / 1000
            found = judge(model, settings, done.path)
        silent = done.met and found > done.allowed
        unreported += silent
        remark = "  MISSED, unreported" if silent else "" if done.met else "  missed, and said so"
        figures = f"{len(model.inputs):7}{done.deviation:9.1%}{found:9.1%}{seconds:8.1f}{size:9.0f}"
        print(f"{name:24}{figures}{remark}", flush=True)
    return int(unreported > 0)


if __name__ == "__main__":
    sys.exit(main())
