"""Measure the campaign's promises on simulated campaigns, and print the tables of docs/campaign.md.

    python benchmarks/campaigns.py FOLDER... [--method staged] [--workers 2] [--seed 1]

Each folder holds families, as <name>/family.json and <name>/data.csv. In each campaign one process is held back as
the new one. Half its settings can be bought; the other half, which no model sees, tell the true error.
"""

import argparse
import json
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from similitude import Family, Model, campaign
from similitude.parallel import run_all
from similitude.tolerance import Tolerance

COUNTS = (0, 1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 18, 22, 26, 30, 35, 40)  # runs after each evening
NOISES = (0.0, 0.02, 0.06)  # added to every process, in standard deviations of its output
RELATIVES, ROWS = 4, 100
REHEARSED = 30
CHECKS = 6


@dataclass(frozen=True, eq=False)
class Case:
    name: str
    kind: str
    output: str
    noise: float
    family: Family
    configuration: dict[str, float]
    pool: pd.DataFrame
    test: pd.DataFrame
    tolerances: list[Tolerance]

    def models(self) -> Iterator[Model]:
        bought: list[int] = []
        relative = {self.output: self.tolerances[0].basis == "reading"}
        yield (model := self.family.migrate(None, self.configuration))
        for count in (count for count in COUNTS[1:] if count <= len(self.pool)):
            bought += list(model.suggest(count - len(bought), self.pool.drop(index=bought), relative=relative).index)
            yield (model := self.family.migrate(self.pool.loc[bought], self.configuration))

    def errors(self, model: Model) -> np.ndarray:
        return (model.predict(self.test)[self.output] - self.test[self.output]).to_numpy()


def make_case(folder: Path, number: int, method: str, seed: int) -> Case:
    about = json.loads((folder / "family.json").read_text())
    inputs, configuration = about["inputs"], about["configuration"]
    salt = zlib.crc32(folder.name.encode())
    output, noise = about["outputs"][number % len(about["outputs"])], NOISES[(number + salt) % len(NOISES)]
    table = pd.read_csv(folder / "data.csv", dtype={"process": str})
    table = table[list(dict.fromkeys(["process", *configuration, *inputs, output]))].dropna()
    random = np.random.default_rng([seed, number, salt])
    spread = table.groupby("process")[output].transform("std").fillna(0)
    # Where an output spans decades, its scatter is in proportion to it.
    decades = table[output].min() > 0 and table[output].max() > 50 * table[output].min()
    table[output] += noise * (table[output] if decades else spread) * random.normal(size=len(table))
    table = table.sample(frac=1, random_state=random)
    target = random.choice(about.get("targets") or sorted(table["process"].unique()))
    others = random.permutation(sorted(set(table["process"]) - {target}))[:RELATIVES]
    existing = table[table["process"].isin(others)].groupby("process").head(ROWS)
    new = table[table["process"] == target].head(4 * ROWS)
    side = new.groupby(inputs, sort=False).ngroup() % 2
    family = Family.fit(
        existing, inputs=inputs, outputs=[output], process="process", configuration=configuration, method=method
    )
    settings = {name: new[name].iloc[0] for name in configuration}
    pool, test = new[side == 0].drop_duplicates(inputs), new[side == 1]
    tolerances = _tolerances(test[output], decades, random)
    return Case(folder.name, about["kind"], output, noise, family, settings, pool, test, tolerances)


def _tolerances(readings: pd.Series, decades: bool, random: np.random.Generator) -> list[Tolerance]:
    """Three RMS ones from 1.5 % to 40 % of the output's spread, and three worst-case ones three times as wide."""
    relative = decades or (readings.min() > 0 and random.random() < 0.5)
    spread = 100 * np.log(readings.clip(1e-300)).std() if relative else readings.std()
    return [
        Tolerance(float(width * share * spread), "reading" if relative else "absolute", statistic)
        for statistic, width in (("rms", 1), ("worst case", 3))
        for share in 0.015 * 27 ** ((np.arange(3) + random.random(3)) / 3)
    ]


def play(folder: Path, number: int, method: str, seed: int) -> list[dict]:
    """A row for each tolerance: one campaign."""
    case = make_case(folder, number, method, seed)
    models = list(case.models())
    errors = [case.errors(model) for model in models]
    rehearsal = campaign.rehearse(case.family, min(REHEARSED, len(models[-1].labels)), compare=False)
    rows = []
    for tolerance in case.tolerances:
        scores = np.array([tolerance.score(missed, case.test[case.output]) for missed in errors])
        counts = np.array(COUNTS[: len(scores)])
        met = counts[np.maximum.accumulate(scores[::-1])[::-1] <= 1]  # from here on, the error stays within it
        row = {"family": case.name, "kind": case.kind, "noise": case.noise, "statistic": tolerance.statistic}
        row |= {"needed": met[0] if len(met) else np.inf, "last": counts[-1]}
        need = rehearsal.runs_needed(tolerance, migrated=rehearsal.migrated)[case.output]
        row |= {
            "rehearsal_migrated": rehearsal.migrated,
            "rehearsed": need.rehearsed,
            "low": need.low,
            "high": need.high,
        }
        rows.append(row | _follow_advice(case, models, scores, tolerance) | _verify(case, models, scores, tolerance))
    return rows


def _follow_advice(case: Case, models: list[Model], scores: np.ndarray, tolerance: Tolerance) -> dict:
    row: dict = {"done": False, "too_noisy": False}
    for model, score in zip(models, scores, strict=True):
        runs = len(model.labels)
        standing = campaign.advise(model, tolerance, case.test[model.inputs]).outputs[case.output]
        row["too_noisy"] |= standing.state == "too noisy"
        if standing.state == "more runs" and "forecast_low" not in row:
            low, high = standing.more_runs
            row |= {"forecast_low": runs + low, "forecast_high": runs + (high or np.inf)}
        if standing.state == "done":
            return row | {"done": True, "stopped": runs, "score": score}
    return row


def _verify(case: Case, models: list[Model], scores: np.ndarray, tolerance: Tolerance) -> dict:
    """Verify one of the models whose true error is within a factor of four of the tolerance, on either side."""
    near = np.flatnonzero((scores > 0.25) & (scores < 4))
    if not len(near) or len(case.test) < 2 * CHECKS:
        return {}
    k = near[len(near) // 2]
    verdict = campaign.verify(models[k], case.test.head(CHECKS), tolerance, case.test).verdict
    return {"verdict": verdict, "verified_score": scores[k]}


def share(hits: pd.Series) -> str:
    return f"{100 * hits.mean():.0f} % of {len(hits)}" if len(hits) else "none"


def stopping(rows: pd.DataFrame) -> dict[str, str]:
    done, reachable = rows[rows["done"]], rows[rows["needed"] <= rows["last"] / 2]
    return {
        "declared done": share(rows["done"]),
        "of those, truly within tolerance": share(done["score"] <= 1),
        "declared done, if met in half the runs": share(reachable["done"]),
        "median runs: met, declared": "{:.0f}, {:.0f}".format(*done[["needed", "stopped"]].median()),
    }


def forecasts(rows: pd.DataFrame) -> dict[str, str]:
    told = rows.dropna(subset="forecast_low")
    stopped = told["stopped"].fillna(np.inf)
    known = told["done"] | (told["forecast_high"] <= told["last"])
    held = (told["forecast_low"] <= stopped) & (_evening_before(stopped) < told["forecast_high"])
    return {
        "first forecast held the stopping point": share(held[known]),
        "called too noisy, and never met": share(np.isinf(rows.loc[rows["too_noisy"], "needed"])),
    }


def rehearsals(rows: pd.DataFrame) -> dict[str, str]:
    """A need beyond the runs that were rehearsed is known only as that."""
    needed = rows["needed"].where(rows["needed"] <= rows["rehearsed"], np.inf)
    low, high = (rows[end].astype(float).fillna(np.inf) for end in ("low", "high"))
    enough = (_evening_before(needed) < high) | np.isinf(high)
    held, closed = enough & (low <= needed), np.isfinite(high)
    return {
        "need within the range": share(held),
        "the same, where it had a top": share(held[closed]),
        "its top was enough": share(enough[closed]),
        "median range": f"{low[closed].median():.0f} to {high[closed].median():.0f}",
    }


def verifications(rows: pd.DataFrame) -> dict[str, str]:
    rows = rows.dropna(subset="verdict")
    good = rows["verified_score"] <= 1
    return {
        "passes that were right": share(good[rows["verdict"] == "pass"]),
        "fails that were right": share(~good[rows["verdict"] == "fail"]),
        "too few runs to tell": share(rows["verdict"] == "too few runs"),
    }


def _evening_before(runs: pd.Series) -> pd.Series:
    """Runs are bought in batches, so what was first seen at one count came about after the count before it."""
    return runs.map(dict(zip(COUNTS, (-1, *COUNTS), strict=False))).fillna(np.inf)


def print_table(title: str, parts: dict[str, pd.DataFrame], figures) -> None:
    lines = [[name, *figures(part).values()] for name, part in parts.items() if len(part)]
    header = [title, *figures(next(iter(parts.values())))]
    for line in (header, ["---"] * len(header), *lines):
        print("| " + " | ".join(line) + " |")
    print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--method", default="bayesian")
    parser.add_argument("--cases", type=int, default=3, help="held-back processes for each family")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--workers", type=int)
    parser.add_argument("--save", type=Path, help="write each campaign's row to this CSV")
    args = parser.parse_args()
    families = [path.parent for folder in args.folders for path in sorted(folder.glob("*/family.json"))]
    jobs = [(family, number, args.method, args.seed) for family in families for number in range(args.cases)]
    rows = pd.DataFrame(row for case in run_all(play, jobs, args.workers) for row in case)
    if args.save:
        rows.to_csv(args.save, index=False)
    report(rows, args.method)


def report(rows: pd.DataFrame, method: str) -> None:
    print(f"{len(rows)} campaigns on {rows['family'].nunique()} families, with the {method} method\n")
    parts = {
        "all": rows,
        "RMS": rows[rows["statistic"] == "rms"],
        "worst case": rows[rows["statistic"] != "rms"],
        "measured families": rows[rows["kind"] == "measured"],
    }
    print_table("stopping", parts | {"with added noise": rows[rows["noise"] > 0]}, stopping)
    print_table("forecast", {"all": rows}, forecasts)
    print_table("verification", parts, verifications)
    several = {name: part[part["rehearsal_migrated"]] for name, part in parts.items()}
    print_table("rehearsal", several | {"one relative": rows[~rows["rehearsal_migrated"]]}, rehearsals)


if __name__ == "__main__":
    main()
