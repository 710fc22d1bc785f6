"""The default method: a base plus every plausible difference from it, averaged by how well each explains the runs."""

from similitude.methods.bayesian.surrogate import Options, Surrogate, fit

__all__ = ["Options", "Surrogate", "fit"]
