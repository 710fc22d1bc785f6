"""A study: a folder with study.toml, the tables that it names, and run sheets under runs/."""

from similitude.study.folder import Study
from similitude.study.settings import Settings

__all__ = ["Settings", "Study"]
