"""Measure the paper's three claims on its case study, over many seeds, with and without 1 % noise.

    python benchmarks/claims.py [--seeds 30] [--workers 2]

A seed sets the base pairs, the bags, the networks' first weights and the noise. Errors are RMS per cent of the true
recovery coefficient, at the pairs that were not run.
"""

import argparse

import numpy as np
import pandas as pd

from similitude import Family
from similitude.cli.console import print_table, progress_bar
from similitude.demo.case import NEW, Case, existing_pairs, fit_family, relative_errors, true_pairs
from similitude.parallel import run_all

OUTPUT = "recovery"  # the exit total pressure is this times a constant, so its relative errors are the same
NOISES = (0.0, 0.01)
BUDGETS = (1, 3, 5, 10, 21, 50)
BASE, FIRST, OVERALL, FINAL = "base", "amendment, 1 run", "amendment, 21 runs", "re-amendment, 21 runs"
VARIANTS = {
    "25 pairs in total": {"pairs_in_total": True},
    "regions not shrunk": {"shrinkage": 0},
    "the paper's letter": {
        "cluster": "existing",
        "shift_configuration": True,
        "fusion": "global",
        "logarithms": False,
        "lean": False,
        "tilt": False,
    },
}


def trial(seed: int, noise: float) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    existing, measured = (
        table.assign(**{OUTPUT: table[OUTPUT] * rng.normal(1, noise, len(table))})
        for table in (existing_pairs(), true_pairs())
    )
    family = fit_family(existing, 25, [OUTPUT], seed=seed)
    errors = Case.run(family, measured).errors(OUTPUT).to_dict()
    fifty = Case.run(fit_family(existing, 50, [OUTPUT], seed=seed), measured).errors(OUTPUT)
    errors |= fifty.add_suffix(", 50 pairs").to_dict()
    for name, options in VARIANTS.items():
        errors[name] = Case.run(fit_family(existing, 25, [OUTPUT], seed=seed, **options), measured).errors(OUTPUT)[
            FINAL
        ]
    for budget in BUDGETS:
        errors |= race(Case.run(family, measured, (budget,)), seed).add_suffix(f", {budget}").to_dict()
    return errors


def race(case: Case, seed: int) -> pd.Series:
    """Migration, and the same bagged networks trained on the same runs alone."""
    unseen = case.validation
    alone = Family.fit(case.runs, inputs=["phi"], outputs=[OUTPUT], method="staged", options={"seed": seed}).migrate()
    predicted = {"migration": case.models[-1].predict(unseen)[OUTPUT], "scratch": alone.predict(unseen)[OUTPUT]}
    return relative_errors(pd.DataFrame(predicted), unseen[OUTPUT])


def contest(errors: pd.DataFrame, first: str, second: str) -> tuple[str, ...]:
    """The median errors; their ratio's geometric mean, with a 95 % bootstrap interval; and how often the first won."""
    logs = np.log(errors[second] / errors[first]).to_numpy()
    low, high = np.exp(
        np.quantile(np.random.default_rng(0).choice(logs, (4000, len(logs))).mean(axis=1), [0.025, 0.975])
    )
    medians = (f"{errors[name].median():.2g}" for name in (first, second))
    gain = f"{np.exp(logs.mean()):.2f} ({low:.2f} to {high:.2f})"
    return first, second, *medians, gain, f"{(logs > 0).sum()}/{len(logs)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seeds", type=int, default=30)
    parser.add_argument("--workers", type=int)
    arguments = parser.parse_args()
    pairings = {
        "1. Each stage beats the one before": [(FIRST, BASE), (FINAL, FIRST), (FINAL, OVERALL)],
        "2. 50 pairs improve the base but not the final model": [(f"{s}, 50 pairs", s) for s in (BASE, FINAL)],
        "3. Migration needs fewer runs": [(f"migration, {n}", f"scratch, {n}") for n in BUDGETS],
        "Other readings": [(FINAL, name) for name in VARIANTS],
    }
    for noise in NOISES:
        with progress_bar(f"{noise:.0%} noise") as progress:
            jobs = [(seed, noise) for seed in range(arguments.seeds)]
            errors = pd.DataFrame(run_all(trial, jobs, arguments.workers, progress))
        for claim, pairs in pairings.items():
            print(f"\n{claim} (area ratio {NEW['area_ratio']}, {noise:.0%} noise)")
            header = ["A", "B", "error of A", "error of B", "B / A", "A wins"]
            print_table(header, [contest(errors, *pair) for pair in pairs])


if __name__ == "__main__":
    main()
