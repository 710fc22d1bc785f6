"""A quasi-one-dimensional supersonic combustor. It makes teaching and test data, not design data."""

from similitude.combustor.forms import UNITS, crocco, duct

__all__ = ["UNITS", "crocco", "duct"]
