"""The first screen of the report: whether to trust the model, in the fewest words."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import pandas as pd
from scipy.special import bdtr

from similitude.campaign import Advice, Finding, Standing, Verification
from similitude.campaign.accuracy import count_of
from similitude.campaign.appraisal import Appraisal
from similitude.errors import listed
from similitude.explanation import Explanation
from similitude.plots.axis import interval, number

Tone = Literal["good", "doubtful", "bad", "neutral"]
UNLIKELY = 0.02
FAIR_COVERAGE = 0.9  # a 95 % interval that holds this often is good enough to use
CLEAR_HARM = 2.0  # times the error of the new runs alone
UNKNOWN = "Not known"


class Grade(NamedTuple):
    tone: Tone
    label: str  # for one output
    headline: str  # for the model, when this is its worst


class Step(NamedTuple):
    title: str
    detail: str
    command: str = ""


# From the worst to the best.
GRADES = {
    "failed": Grade("bad", "Failed verification", "Do not rely on it: it failed verification"),
    "too noisy": Grade("bad", "Too much scatter", "Outside tolerance, and more runs are unlikely to help"),
    "outside": Grade("bad", "Outside tolerance", "Not within tolerance yet"),
    "no runs": Grade("doubtful", "No runs yet", "Untested: with no runs, this is a guess from the relatives"),
    "too few runs": Grade("doubtful", "Too few runs", "Too few runs to judge it yet"),
    "check suspects": Grade("doubtful", "Check suspect runs", "Within tolerance only if the suspect runs are wrong"),
    "close": Grade("doubtful", "Too close to call", "Perhaps within tolerance, but too close to call"),
    "undecided": Grade("doubtful", "Verification undecided", "Too close to call, even on runs that it had not seen"),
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
        """The finding if it settles the matter or has the more runs: it then outweighs the model's view of itself."""
        if (found := self.finding) is None:
            return None
        weighty = found.runs > self.explanation.runs and math.isfinite(found.upper)
        return found if weighty or found.verdict != "too few runs" else None

    @property
    def state(self) -> str:
        if self.verified:
            return {"pass": "verified", "fail": "failed", "too few runs": "undecided"}[self.verified.verdict]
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
            return UNKNOWN
        return f"{number(self.explanation.error)} {self.explanation.unit}".strip()

    @property
    def basis(self) -> str:
        """Where the error comes from, and how far to believe it."""
        runs = count_of(self.explanation.runs, "run")
        if not (self.standing and self.shares):
            if self.error == UNKNOWN:
                return f"It cannot be told from {runs}." if len(self.left_out) else "There are no runs to check it on."
            readings = interval(self.left_out["measured"].min(), self.left_out["measured"].max())
            return f"RMS, predicting each of {runs} from the others. Their readings go from {readings}."
        source = f"Estimated over the allowed settings from {runs}"
        if self.verified:
            source = f"Measured on {count_of(self.verified.runs, 'run')} that the model had not seen"
        if math.isinf(self.shares[1]):
            return f"{source}."
        return f"{source}, and unlikely to be above {self.standing.tolerance.describe(self.shares[1])}."

    @property
    def held(self) -> int:
        """How many runs fell within their 95 % interval when they were left out."""
        return int(self.left_out["measured"].between(self.left_out["lower"], self.left_out["upper"]).sum())

    @property
    def chance_of_misses(self) -> float:
        """That fair intervals would hold this few runs, left out or unseen. Suspect runs are not held against them."""
        held, runs = self.held, len(self.left_out) - len(self.explanation.suspects)
        if self.finding:
            held, runs = held + self.finding.inside, runs + self.finding.runs
        return float(bdtr(held, runs, FAIR_COVERAGE)) if held < runs else 1.0


@dataclass(frozen=True, eq=False)
class Verdict:
    judgements: list[Judgement]  # in the model's order
    advice: Advice | None
    verification: Verification | None
    caveats: Sequence[str] = ()  # what the advice leaves out

    @classmethod
    def of(cls, appraisal: Appraisal) -> "Verdict":
        advice, verification = appraisal.advice, appraisal.verification
        standings, findings = advice.outputs if advice else {}, verification.outputs if verification else {}
        judgements = [
            Judgement(model.explain()[name], model.leave_one_out(name), standings.get(name), findings.get(name))
            for name, model in appraisal.models.items()
        ]
        return cls(judgements, advice, verification, appraisal.caveats)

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
        labels = pd.Series([each.grade.label for each in self.worst_first]).value_counts(sort=False)
        return " ".join(f"{label}: {count_of(count, 'output')}." for label, count in labels.items())

    @property
    def migration(self) -> str:
        verdicts = [each.explanation.verdict for each in self.judgements]
        if set(verdicts) == {"too few runs"}:
            return "Too early to tell"
        if helped := verdicts.count("helped"):
            return "Yes" if helped == len(verdicts) else f"For {helped} of {len(verdicts)} outputs"
        return "Not clearly"

    @property
    def cautions(self) -> list[str]:
        """What the error alone does not tell."""
        found = []
        if narrow := [j.name for j in self.judgements if j.chance_of_misses < UNLIKELY / len(self.judgements)]:
            found.append(f"Too many runs fell outside their intervals, so do not trust the band of {listed(narrow)}.")
        judged = [j.explanation for j in self.judgements if j.explanation.verdict != "too few runs"]
        if harmed := [each.output for each in judged if each.error > CLEAR_HARM * each.alone_error]:
            found.append(f"The relatives mislead for {listed(harmed)}: the new runs alone predict clearly better.")
        unmet = [j for j in self.judgements if j.grade.tone != "good"]
        if crossing := [j.name for j in unmet if j.standing and j.standing.crosses_zero]:
            found.append(
                f"The readings of {listed(crossing)} pass near zero, where a share of the reading allows no error. "
                "A tolerance in % of full scale would suit them."
            )
        if self.advice and (free := [j.name for j in self.judgements if not j.standing]):
            found.append(f"The verdict says nothing of {listed(free)}, for want of a tolerance.")
        return [*found, *(self.verification.uncovered if self.verification else self.caveats)]

    @property
    def next_step(self) -> Step:
        state, advice = self.worst.state, str(self.advice)
        if state == "verified":
            return Step("Hand it over", "Use it within the ranges and limits given under Provenance.", "export")
        if state == "failed":
            detail = "If the verification runs are sound, learn from them. Then verify on new ones."
            return Step("Learn and retry", detail, "fit --unfreeze")
        if state == "no runs":
            detail = advice if self.advice else "Plan a few, and fill in the results."
            return Step("Make the first runs", detail, "plan")
        if state == "undecided":
            return Step("Verify it further", "More runs that it has not seen will settle it.", "plan --verify")
        if self.advice is None:
            return Step("Set a tolerance", 'In study.toml, give each output one, such as tolerance = "2 %".')
        if state == "done":
            so_far = " There are too few so far." if self.verification else ""
            return Step("Verify it", f"Confirm it on runs that it has not seen.{so_far}", "plan --verify")
        if state == "check suspects" or any(each.contradicted is not None for each in self.advice.outputs.values()):
            return Step("Check the suspect runs", advice)
        if state == "too noisy" or (self.worst.standing and self.worst.standing.unbounded):
            return Step("Rethink the tolerance", advice)
        return Step("Make more runs", advice, "plan")
