"""The staged method: a base model of bagged networks, then overall migration, then local migration.

An implementation of "Modeling of Scramjet Combustors Based on Model Migration and Process Similarity", whose equation
numbers the comments use. docs/staged.md states each reading of the paper and each departure from it.
"""

from similitude.methods.staged.clustering import centres, centres_for_budget
from similitude.methods.staged.options import Options
from similitude.methods.staged.surrogate import Surrogate, fit

__all__ = ["Options", "Surrogate", "centres", "centres_for_budget", "fit"]
