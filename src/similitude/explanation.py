"""A model's account of one output, in figures and in plain words."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from similitude.methods.interface import Assessment
from similitude.schema import Output

FEWEST_RUNS = 3  # below this, leaving one out says nothing
CLEAR_GAIN = 1.2

Verdict = Literal["helped", "did not help", "too few runs"]


@dataclass(frozen=True)
class Explanation:
    """The errors are root mean squares over the runs that are not suspect, in the output's unit."""

    output: str
    unit: str
    runs: int
    error: float  # leave-one-out
    base_error: float  # of the existing processes alone
    alone_error: float  # leave-one-out, of a model of the new runs alone
    verdict: Verdict  # on migration
    weights: dict[str, float]  # by relative, largest first; what is short of 1 rests on the new runs alone
    differences: tuple[str, ...]
    suspects: tuple[int | str, ...]  # the runs' index

    def __str__(self) -> str:
        unit = f" {self.unit}" if self.unit else ""
        if self.verdict == "too few runs":
            sentences = [f"{self.output}: too few runs ({self.runs}) to tell whether migration helps."]
        else:
            sentences = [
                f"{self.output}: migration {self.verdict}. The leave-one-out error is {self.error:.3g}{unit}, against "
                f"{self.base_error:.3g} for the base alone and {self.alone_error:.3g} for the new runs alone."
            ]
            if self.verdict == "helped" and self.base_error < self.error:
                sentences.append("So far the runs confirm the base rather than correct it.")
        if sum(self.weights.values()) < 0.5:
            sentences.append("The relatives look unrelated, so it rests mostly on the new runs alone.")
        elif leaned := [f"{name} ({weight:.0%})" for name, weight in self.weights.items() if weight >= 0.05][:4]:
            sentences.append(f"It leans on {', '.join(leaned)}.")
        if self.differences:
            sentences.append(f"The difference: {'; '.join(self.differences)}.")
        if self.suspects:
            sentences.append(f"Suspect runs, which were discounted: {', '.join(map(str, self.suspects))}.")
        return " ".join(sentences)


def explain(output: Output, left_out: pd.DataFrame, found: Assessment) -> Explanation:
    sound = left_out[~left_out["suspect"]]
    error, base, alone = (
        float(np.sqrt(((sound[name] - sound["measured"]) ** 2).mean())) for name in ("predicted", "base", "alone")
    )
    verdict: Verdict = "did not help"
    if len(sound) < FEWEST_RUNS or np.isnan(alone):
        verdict = "too few runs"
    elif alone > CLEAR_GAIN * error and sum(found.weights.values()) >= 0.5:
        verdict = "helped"
    weights = dict(sorted(found.weights.items(), key=lambda item: -item[1]))
    suspects = tuple(left_out.index[left_out["suspect"]])
    return Explanation(
        output.name, output.unit, len(left_out), error, base, alone, verdict, weights, found.differences, suspects
    )
