"""Choose among a file's sheets, zones or variables, and join them into one table."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from similitude.errors import SettingError, UnitError, did_you_mean
from similitude.tables.headers import quantity_key, split_header
from similitude.tables.limits import check_size
from similitude.tables.sheet import Sheet
from similitude.units import convert, same_unit


def chosen(names: Sequence[str], wanted: Sequence[str] | None, source: str, kind: str) -> list[str]:
    check_size(source, tables=len(names))
    if unknown := [name for name in wanted or () if name not in names]:
        raise SettingError(f"{source} has no {kind} {unknown[0]!r}. {did_you_mean(unknown[0], names)}")
    return list(dict.fromkeys(wanted or names))


def related(sheets: Sequence[Sheet]) -> list[Sheet]:
    """The sheets that share a column of numbers with the main ones, and so are not notes or a list of parts."""
    keys = [set(map(quantity_key, _measured(sheet))) for sheet in sheets]
    weight = Counter[str]()
    for sheet, own in zip(sheets, keys, strict=True):
        weight.update(dict.fromkeys(own, len(sheet.frame)))
    main = max(range(len(sheets)), key=lambda k: (sum(weight[key] for key in keys[k]), len(sheets[k].frame.columns)))
    kin = [k == main or bool(own & keys[main]) for k, own in enumerate(keys)]
    left = [
        f"Left out {sheet.kind} {sheet.name!r}, which shares no column of numbers with {sheets[main].name!r}. "
        f"Set sheet = {sheet.name!r} to read it."
        for sheet, keep in zip(sheets, kin, strict=True)
        if not keep
    ]
    return with_warnings([sheet for sheet, keep in zip(sheets, kin, strict=True) if keep], left)


def with_warnings(sheets: Sequence[Sheet], warnings: Iterable[str]) -> list[Sheet]:
    """What concerns the whole file is said once, with its first sheet."""
    return [replace(sheets[0], warnings=(*sheets[0].warnings, *warnings)), *sheets[1:]]


def join(sheets: Sequence[Sheet], source: str) -> Sheet:
    """One table, in the names and units that come first, with a last column that names each row's sheet."""
    known: dict[str, None] = {}
    units: dict[str, str] = {}
    frames: list[pd.DataFrame] = []
    notes, warnings = [], []
    for sheet in sheets:
        where = f"{sheet.kind.capitalize()} {sheet.name!r}"
        notes += [f"{where}: {note}" for note in sheet.notes]
        whole = (f"Left out {sheet.kind}", "Left out sheet")
        warnings += [text if text.startswith(whole) else f"{where}: {text}" for text in sheet.warnings]
        names = _matched(list(sheet.frame.columns), list(known))
        frame = sheet.frame.rename(columns=names)
        for own, name in names.items():
            unit = sheet.units.get(own, "")
            if name in known and bool(unit) != (name in units) and (unit or units[name]) != "-":
                if differs_in_size(frame[name], [earlier[name] for earlier in frames if name in earlier]):
                    raise UnitError(
                        f"{source}, {sheet.kind} {sheet.name!r}, column {own!r}: only some {sheet.kind}s give the unit "
                        f"{unit or units[name]!r}, and the others' numbers are of another size. Give it a unit in "
                        f"each, such as [-] for a fraction, or set sheet to read them one at a time."
                    )
                warnings.append(
                    f"Only some {sheet.kind}s give {name!r} a unit. All are taken as {unit or units[name]!r}."
                )
            if unit and not same_unit(unit, units.setdefault(name, unit)) and frame[name].dtype.kind in "if":
                try:
                    frame[name] = convert(frame[name], unit, units[name])
                except UnitError as error:
                    raise UnitError(f"{source}, {sheet.kind} {sheet.name!r}, column {own!r}: {error}") from error
                notes.append(f"{where}: Converted {own!r} from {unit} to {units[name]}.")
        known |= dict.fromkeys(names.values())
        frames.append(frame)
    lengths = list(map(len, frames))
    check_size(source, rows=sum(lengths), columns=len(known))
    table = pd.concat([frame for frame in frames if len(frame)] or frames, ignore_index=True)
    label = sheets[0].kind if len({sheet.kind for sheet in sheets}) == 1 else "sheet"
    while label in known:
        label += " name"
    labels = pd.DataFrame({label: np.repeat([sheet.name for sheet in sheets], lengths)})
    table = pd.concat([table.reindex(columns=list(known)), labels], axis=1)
    lines = np.concatenate([sheet.lines for sheet in sheets])
    return Sheet(table, lines, units, notes=tuple(notes), warnings=tuple(dict.fromkeys(warnings)))


def differs_in_size(cells: "pd.Series[Any]", others: Sequence["pd.Series[Any]"]) -> bool:
    """As 0.85 does from 85 %."""
    sizes = pd.Series([each.abs().max() for each in (cells, *others) if each.dtype.kind in "if"], dtype=float)
    if cells.dtype.kind not in "if" or not sizes[0] > 0 or not (rest := sizes[1:][sizes > 0]).size:
        return False
    return bool(sizes[0] < rest.min() / 10 or sizes[0] > 10 * rest.max())


def _measured(sheet: Sheet) -> list[str]:
    return [str(name) for name, dtype in sheet.frame.dtypes.items() if dtype.kind in "iuf" or name in sheet.faults]


def _matched(names: list[str], known: list[str]) -> dict[str, str]:
    """Each name's spelling among the known ones. Where `T` and `t` are both columns, case counts."""
    matched = {name: name for name in names}
    for key in (quantity_key, lambda name: split_header(name)[0]):
        own, others = Counter(map(key, names)), Counter(map(key, known))
        spelling = {key(name): name for name in known}
        matched |= {name: spelling[key(name)] for name in names if own[key(name)] == others[key(name)] == 1}
    return matched
