"""How large a table may be. Each limit is checked before the work that it guards."""

from similitude.errors import DataError

LIMITS = {
    "bytes": 500_000_000,  # on disk, and again once unpacked
    "rows": 2_000_000,
    "columns": 5_000,
    "cells": 50_000_000,
    "tables": 5_000,  # sheets, zones or variables in one file
}


def check_size(source: str, **counts: int) -> None:
    if "rows" in counts and "columns" in counts:
        counts["cells"] = counts["rows"] * counts["columns"]
    for what, count in counts.items():
        if count > LIMITS[what]:
            raise DataError(f"{source} holds more than the limit of {LIMITS[what]:,} {what}. Thin it out, or split it.")
