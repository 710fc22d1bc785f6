"""The paper's case study, §4, left as a study folder."""

from similitude.demo.folder import write_demo

__all__ = ["write_demo"]
