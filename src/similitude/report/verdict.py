"""The first screen of the report: whether to trust the model, in the fewest words."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import pandas as pd

from similitude.campaign import Advice, Finding, Standing, Verification
from similitude.campaign.accuracy import count_of
from similitude.explanation import Explanation
from similitude.plots.axis import number

Tone = Literal["good", "doubtful", "bad", "neutral"]


class Grade(NamedTuple):
    tone: Tone
    label: str  # for one output
    headline: str  # for the model, when this is its worst


# From the worst to the best.
GRADES = {
    "failed": Grade("bad", "Failed verification", "Do not rely on it: it failed verification"),
    "too noisy": Grade("bad", "Too much scatter", "Outside tolerance, and more runs are unlikely to help"),
    "outside": Grade("bad", "Outside tolerance", "Not within tolerance yet"),
    "no runs": Grade("doubtful", "No runs yet", "Untested: with no runs, this is a guess from the relatives"),
    "too few runs": Grade("doubtful", "Too few runs", "Too few runs to judge it yet"),
    "check suspects": Grade("doubtful", "Check suspect runs", "Within tolerance only if the suspect runs are wrong"),
    "close": Grade("doubtful", "Too close to call", "Perhaps within tolerance, but too close to call"),
    "done": Grade("good", "Within tolerance", "Within tolerance, but not yet verified"),
    "verified": Grade("good", "Verified", "Verified: within tolerance on runs that it had not seen"),
    "no tolerance": Grade("neutral", "No tolerance", "No tolerance is set, so there is no pass or fail"),
}


@dataclass(frozen=True, eq=False)
class Judgement:
    """Of one output."""

    explanation: Explanation
    left_out: pd.DataFrame
    standing: Standing | None  # None without a tolerance
    finding: Finding | None  # None without verification runs

    @property
    def name(self) -> str:
        return self.explanation.output

    @property
    def verified(self) -> Finding | None:
        """The finding if it settles the matter, since unseen runs outweigh the model's view of itself."""
        return self.finding if self.finding and self.finding.verdict != "too few runs" else None

    @property
    def state(self) -> str:
        if self.verified:
            return "verified" if self.verified.verdict == "pass" else "failed"
        if not self.explanation.runs:
            return "no runs"
        if not self.standing:
            return "no tolerance"
        if self.standing.state == "more runs":
            return "outside" if self.standing.estimate > 1 else "close"
        return self.standing.state

    @property
    def grade(self) -> Grade:
        return GRADES[self.state]

    @property
    def shares(self) -> tuple[float, float] | None:
        """The likely error and its upper bound as shares of the tolerance, if the runs can tell."""
        if self.verified:
            return self.verified.error, self.verified.upper
        if self.standing and self.state not in ("no runs", "too few runs"):
            return self.standing.estimate, self.standing.bound
        return None

    @property
    def error(self) -> str:
        if self.standing and self.shares:
            return self.standing.tolerance.describe(self.shares[0])
        if self.standing or self.explanation.verdict == "too few runs":
            return "Not known"
        return f"{number(self.explanation.error)} {self.explanation.unit}".strip()

    @property
    def basis(self) -> str:
        """Where the error comes from, and how far to believe it."""
        runs = count_of(self.explanation.runs, "run")
        if not (self.standing and self.shares):
            known = self.error != "Not known"
            return f"RMS, predicting each of {runs} from the others." if known else f"It cannot be told from {runs}."
        source = f"Estimated from {runs}"
        if self.verified:
            source = f"Measured on {count_of(self.verified.runs, 'run')} that the model had not seen"
        if math.isinf(self.shares[1]):
            return f"{source}."
        return f"{source}, and unlikely to be above {self.standing.tolerance.describe(self.shares[1])}."

    @property
    def held(self) -> int:
        """How many runs fell within their 95 % interval when they were left out."""
        return int(self.left_out["measured"].between(self.left_out["lower"], self.left_out["upper"]).sum())


@dataclass(frozen=True, eq=False)
class Verdict:
    judgements: list[Judgement]  # in the model's order
    advice: Advice | None
    verification: Verification | None

    @property
    def worst_first(self) -> list[Judgement]:
        """An output without a tolerance cannot be the worst, unless none has one."""
        order = list(GRADES)
        return sorted(self.judgements, key=lambda j: (not j.standing, order.index(j.state), -(j.shares or [0])[0]))

    @property
    def worst(self) -> Judgement:
        return self.worst_first[0]

    @property
    def tally(self) -> str:
        labels = pd.Series([each.grade.label.lower() for each in self.worst_first]).value_counts(sort=False)
        return f"Of {len(self.judgements)} outputs: " + "; ".join(f"{label}, {n}" for label, n in labels.items()) + "."

    @property
    def migration(self) -> str:
        verdicts = [each.explanation.verdict for each in self.judgements]
        if set(verdicts) == {"too few runs"}:
            return "Too early to tell"
        if helped := verdicts.count("helped"):
            return "Yes" if helped == len(verdicts) else f"For {helped} of {len(verdicts)} outputs"
        return "Not clearly"

    @property
    def next_step(self) -> tuple[str, str, str]:
        """A few words, a sentence or two, and the command that does it."""
        state = self.worst.state
        if state == "verified":
            return "Hand it over", "Use it within the ranges below. Outside them it has not been tested.", "export"
        if state == "failed":
            return "Learn and retry", "Let it learn from the verification runs, then verify it on fresh ones.", "fit"
        if self.advice is None:
            if state == "no runs":
                return "Make the first runs", "Plan a few runs, fill in their results, and fit the model.", "plan"
            return "Set a tolerance", 'In study.toml, give an output one, such as tolerance = "2 %".', "report"
        if self.advice.done:
            more = "The verification runs so far are too few to tell. Make more of them."
            return "Verify it", more if self.verification else str(self.advice), "verify"
        if state == "check suspects":
            return "Check the suspect runs", str(self.advice), "fit"
        if state == "too noisy":
            return "Rethink the tolerance", str(self.advice), ""
        return "Make more runs" if self.worst.explanation.runs else "Make the first runs", str(self.advice), "plan"
