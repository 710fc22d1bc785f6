"""The default method: the base plus every plausible difference from it, averaged by how well each explains the runs."""

from dataclasses import dataclass

from similitude.methods.bayesian.proto import Surrogate, fit

__all__ = ["Options", "Surrogate", "fit"]


@dataclass(frozen=True)
class Options:
    relatives: bool = True  # False models the new runs alone
