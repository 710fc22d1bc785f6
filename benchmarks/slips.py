"""Measure how often a wrong run is flagged and what it costs, for the table in docs/benchmarks.md.

    python benchmarks/slips.py FOLDER... [--method staged] [--workers 2]

The cases are those of campaigns.py, with runs at random settings. One of the runs is then spoilt.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from campaigns import Case, make_case

from similitude import Model
from similitude.parallel import run_all

COUNTS = (3, 5, 10, 20)
SHIFTS = ((0.1, 0.3), (0.3, 1), (1, 3))  # in standard deviations of the output


def spoil(folder: Path, number: int, method: str) -> list[dict]:
    case = make_case(folder, number, method, seed=0)
    random, spread = np.random.default_rng(number), case.test[case.output].std()
    rows = []
    for count in (count for count in COUNTS if count <= len(case.pool)):
        runs = case.pool.head(count)
        odd = runs.index[random.integers(count)]
        reading = runs.loc[odd, case.output]
        readings = {"none": reading, "ten times too large": 10 * reading}
        for low, high in SHIFTS:
            shift = random.choice([-spread, spread]) * random.uniform(low, high)
            readings[f"off by {low} to {high} sd"] = reading + shift
        without = _error(case, case.family.migrate(runs.drop(index=odd), case.configuration))
        for slip, value in readings.items():
            spoilt = runs.assign(**{case.output: runs[case.output].mask(runs.index == odd, value)})
            model = case.family.migrate(spoilt, case.configuration)
            suspect = model.leave_one_out(case.output)["suspect"]
            flagged = suspect.any() if slip == "none" else suspect[odd]
            cost = np.log(_error(case, model) / without)
            rows.append({"slip": slip, "runs": count, "flagged": flagged, "cost": cost})
    return rows


def _error(case: Case, model: Model) -> float:
    return max(np.sqrt(np.mean(case.errors(model) ** 2)) / case.test[case.output].std(), 1e-3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--method", default="bayesian")
    parser.add_argument("--workers", type=int)
    args = parser.parse_args()
    families = [path.parent for folder in args.folders for path in sorted(folder.glob("*/family.json"))]
    jobs = [(family, number, args.method) for family in families for number in range(3)]
    rows = pd.DataFrame(row for case in run_all(spoil, jobs, args.workers) for row in case)
    means = rows.pivot_table(["flagged", "cost"], "slip", "runs", sort=False)
    print(f"{len(jobs)} cases. Flagged, in per cent:\n{(100 * means['flagged']).round().to_string()}\n")
    print(f"The error, over that without the run:\n{np.exp(means['cost']).round(2).to_string()}")


if __name__ == "__main__":
    main()
