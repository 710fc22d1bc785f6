"""Refuse a family where a model is due, or the reverse, before it fails somewhere deeper."""

from similitude.errors import SettingError
from similitude.family import Family
from similitude.model import Model


def check_model(model: object) -> None:
    if not isinstance(model, Model):
        raise SettingError(
            f"This step takes a Model, not a {type(model).__name__}. "
            "Give family.migrate(runs, configuration), with None for the runs if there are none yet."
        )


def check_family(family: object) -> None:
    if not isinstance(family, Family):
        raise SettingError(f"This step takes a Family, not a {type(family).__name__}. Give what Family.fit returns.")
