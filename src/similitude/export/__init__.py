"""A model for colleagues without this package: a lookup table, MATLAB, C, plain Python or an FMI unit."""

from similitude.export.deviation import Deviation
from similitude.export.writing import DeviationWarning, Export, export_model

__all__ = ["Deviation", "DeviationWarning", "Export", "export_model"]
