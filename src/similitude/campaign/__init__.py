"""The test campaign: rehearse, plan, review, know when to stop, verify, and the closed loop for simulations."""

from similitude.campaign.closed_loop import Outcome, loop
from similitude.campaign.command import Command
from similitude.campaign.planning import plan, plan_verification
from similitude.campaign.rehearsal import Need, Rehearsal, rehearse
from similitude.campaign.reviewing import review
from similitude.campaign.space import Space
from similitude.campaign.stopping import Advice, Standing, advise
from similitude.campaign.verification import Finding, Verification, verify

__all__ = [
    "Advice",
    "Command",
    "Finding",
    "Need",
    "Outcome",
    "Rehearsal",
    "Space",
    "Standing",
    "Verification",
    "advise",
    "loop",
    "plan",
    "plan_verification",
    "rehearse",
    "review",
    "verify",
]
