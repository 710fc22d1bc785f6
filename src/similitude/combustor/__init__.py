"""A quasi-one-dimensional supersonic combustor. It makes teaching and test data, not design data."""

from similitude.combustor.forms import FailedRun, crocco, duct, simulate

__all__ = ["FailedRun", "crocco", "duct", "simulate"]
