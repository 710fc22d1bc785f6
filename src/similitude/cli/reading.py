"""The option that passes settings to the reader of tables."""

from collections.abc import Sequence
from typing import Annotated, Any

import typer

from similitude.errors import SettingError

Reading = Annotated[
    list[str] | None,
    typer.Option("--read", metavar="KEY=VALUE", help="How to read a file that is ambiguous, as decimal=, or header=3."),
]


def pairs(items: Sequence[str] | None, option: str) -> list[tuple[str, str]]:
    if odd := [item for item in items or () if "=" not in item]:
        raise SettingError(f"Cannot read {option} {odd[0]!r}. Write it as NAME=VALUE.")
    return [(key.strip(), value) for key, _, value in (item.partition("=") for item in items or ())]


def reader_settings(items: Sequence[str] | None) -> dict[str, Any]:
    """A key that takes a list may be given several times."""
    settings: dict[str, Any] = {}
    for key, text in pairs(items, "--read"):
        if key in ("sheet", "names", "missing", "text", "fill_down"):
            settings.setdefault(key, []).extend(text.split(",") if key == "names" else [text])
        else:
            settings[key] = (
                int(text) if text.isdecimal() else {"true": True, "false": False, "\\t": "\t"}.get(text, text)
            )
    return settings
