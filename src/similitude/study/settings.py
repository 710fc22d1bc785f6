"""The contents of study.toml, checked."""

import re
import tomllib
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    ValidationError,
    field_validator,
    model_validator,
)

from similitude import __version__
from similitude.errors import SettingError, did_you_mean
from similitude.expressions import Expression
from similitude.methods import NAMES
from similitude.tables import ReadOptions
from similitude.tolerance import Tolerance
from similitude.units import STANDARD_ATMOSPHERE

FILE_NAME = "study.toml"
FORMAT = 1
WHOLE_TABLES = ("file", "sheet", "zone")
_READER_KEYS = [field.name for field in fields(ReadOptions)]


def _number_or_text(given: object) -> float | str:
    if isinstance(given, str):
        return given
    if isinstance(given, bool) or not isinstance(given, int | float) or not abs(given) < 1e308:
        raise SettingError(f"Give a finite number, or text in quotes, not {given!r}.")
    return float(given)


def _condition(given: object) -> Expression:
    if not (expression := Expression.parse(str(given))).is_condition:
        raise SettingError(f"{given!r} is not a comparison. Write it like 'phi * mach <= 3'.")
    return expression


def _uncertainty(given: object) -> Tolerance | str:
    """An amount, spelled as a tolerance is, or else a column's name."""
    if isinstance(given, str) and given.strip()[:1] not in "0123456789.±+-":
        return given
    if (amount := Tolerance.parse(str(given))).basis == "full scale":
        raise SettingError("Say what the full scale is, as in '0.25 % of 500 kPa'.")
    return amount


Cell = Annotated[float | str, PlainValidator(_number_or_text)]
Formula = Annotated[Expression, PlainValidator(lambda given: Expression.parse(str(given))), PlainSerializer(str)]
Condition = Annotated[Expression, PlainValidator(_condition), PlainSerializer(str)]
Allowed = Annotated[Tolerance, PlainValidator(Tolerance.parse), PlainSerializer(str)]
Uncertain = Annotated[Tolerance | str, PlainValidator(_uncertainty), PlainSerializer(str)]
Name = Annotated[str, BeforeValidator(lambda given: str(given) if type(given) is int else given), Field(min_length=1)]


class _Section(BaseModel):
    model_config = ConfigDict(strict=True, frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        reading = _READER_KEYS if "reading" in cls.model_fields else []
        known = [key for key in (*cls.model_fields, *reading) if key != "reading"]
        if unknown := [key for key in given if key not in known]:
            if unknown[0] in ("method", "limits", "cost", "process"):
                raise SettingError(f"The key {unknown[0]!r} does not belong here. Move it above the first [heading].")
            raise SettingError(f"There is no key {unknown[0]!r}. {did_you_mean(unknown[0], known)}")
        if options := {key: given[key] for key in reading if key in given}:
            ReadOptions.of(options)
            return {key: value for key, value in given.items() if key not in options} | {"reading": options}
        return given


class FileSettings(_Section):
    """One table, or all those that a pattern matches."""

    path: Name
    process_from: str = ""  # one of WHOLE_TABLES, or a column other than the process column
    reading: dict[str, Any] = {}  # the reader's keys, which stand beside the others in study.toml
    rename: dict[str, Name] = {}  # from the file's header to the study's name
    units: dict[str, str] = {}
    constants: dict[str, Cell] = {}
    from_name: str = ""  # such as "{process}_{}_{rpm}"
    atmosphere: float = Field(default=STANDARD_ATMOSPHERE, ge=2e4, le=2e5)  # Pa, under gauge pressures


class InputSettings(_Section):
    """All numbers are in the input's unit."""

    unit: str = ""
    range: list[float] | None = None
    step: float | None = Field(default=None, gt=0)  # counted from the low end of the range
    levels: list[float] | None = Field(default=None, min_length=1)
    categories: list[Name] | None = Field(default=None, min_length=1)
    settable: bool = True
    expected: Cell | None = None
    slow: bool = False

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.range is not None and (len(self.range) != 2 or self.range[0] > self.range[1]):
            raise SettingError(f"The range is {self.range}. Give the lowest value and then the highest.")
        if self.categories and (self.range or self.levels or self.step or self.unit):
            raise SettingError("An input with categories has no unit, range, levels or step. Remove one or the other.")
        if self.step and (self.levels or not self.range):
            raise SettingError("A step is counted from the low end of a range. Give a range, and no levels.")
        if self.range and (outside := [v for v in self.levels or () if not self.range[0] <= v <= self.range[1]]):
            raise SettingError(f"The level {outside[0]:g} is outside the range. Widen or remove the range.")
        if self.levels and len(set(self.levels)) < len(self.levels):
            raise SettingError(f"The levels {self.levels} hold a value twice. Write decimals with a point, as 0.5.")
        if self.settable == (self.expected is not None):
            raise SettingError("Give `settable = false` and the `expected` value together.")
        if self.categories and self.expected not in (None, *self.categories):
            raise SettingError(f"The expected value is not a category. {did_you_mean(self.expected, self.categories)}")
        if isinstance(self.expected, str) and not self.categories:
            raise SettingError(f"The expected value {self.expected!r} is text. Give a number, or list `categories`.")
        return self


class OutputSettings(_Section):
    unit: str = ""
    tolerance: Allowed | None = None
    uncertainty: Uncertain | None = None  # of the new runs: a number, "1 %", "0.5 kPa" or a column
    existing_uncertainty: Uncertain | None = None


class ConfigurationSettings(_Section):
    unit: str = ""


class NewSettings(_Section):
    name: Name = "new"
    configuration: dict[str, Cell] = {}
    files: list[FileSettings] = []
    learn_from: int | None = Field(default=None, ge=0)  # of its rows in the tables; the rest are for verification


class Exclusion(_Section):
    reason: Name
    rows: list[str] = []
    process: Name | None = None
    where: Condition | None = None

    @model_validator(mode="after")
    def _selects(self) -> Self:
        if not (self.rows or self.process or self.where):
            raise SettingError("Say what to exclude, with `rows`, `process` or `where`.")
        return self


class Settings(_Section):
    format: int
    method: str = NAMES[0]
    options: dict[str, Any] = {}
    process: Name = "process"
    limits: list[Condition] = []
    cost: Formula | None = None
    files: list[FileSettings] = Field(min_length=1)
    new: NewSettings = Field(default_factory=NewSettings)
    inputs: dict[Name, InputSettings] = Field(min_length=1)
    outputs: dict[Name, OutputSettings] = Field(min_length=1)
    configuration: dict[Name, ConfigurationSettings] = {}
    processes: dict[str, dict[str, Cell]] = {}  # values that the tables lack, by process
    derived: dict[Name, Formula] = {}
    units: dict[str, str] = {}  # of other columns that expressions read
    exclude: list[Exclusion] = []

    @classmethod
    def read(cls, path: Path) -> "Settings":
        try:
            return cls.parse(path.read_text(encoding="utf-8-sig"), str(path))
        except (FileNotFoundError, NotADirectoryError):
            remedy = "Name a study's folder, or start one with `similitude init`."
            raise SettingError(f"There is no {path}. {remedy}") from None
        except UnicodeDecodeError:
            raise SettingError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None

    @classmethod
    def parse(cls, text: str, place: str = FILE_NAME) -> "Settings":
        try:
            document = tomllib.loads(text)
        except (ValueError, RecursionError) as error:
            raise SettingError(f"{place} is not valid TOML: {error}.{_toml_hint(text, str(error))}") from None
        if isinstance(version := document.get("format"), int) and version > FORMAT:
            raise SettingError(
                f"{place} has study format {version}, and similitude {__version__} reads up to {FORMAT}. "
                "Upgrade similitude."
            )
        if version != FORMAT:
            raise SettingError(f"{place} does not say which format it has. Make its first line `format = {FORMAT}`.")
        try:
            settings = cls.model_validate(document)
        except ValidationError as error:
            raise SettingError(f"{place}{_explain(error)}") from None
        settings._check_names()
        return settings

    @property
    def stated_units(self) -> dict[str, str]:
        roles: dict[str, InputSettings | OutputSettings | ConfigurationSettings]
        roles = {**self.inputs, **self.outputs, **self.configuration}
        return self.units | {name: role.unit for name, role in roles.items() if role.unit}

    @field_validator("method")
    @classmethod
    def _known_method(cls, name: str) -> str:
        if name not in NAMES:
            raise SettingError(f"There is no method {name!r}. {did_you_mean(name, NAMES)}")
        return name

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.process in self.configuration:
            raise SettingError(
                f"{self.process!r} is in the configuration. To name the processes by it too, "
                f"remove `process`, and give each of the files `process_from = {self.process!r}`."
            )
        roles = Counter([*self.inputs, *self.outputs, self.process, *self.configuration])
        if twice := [name for name, count in roles.items() if count > 1]:
            raise SettingError(f"Column {twice[0]!r} has two roles. Give it one.")
        for place, (name, formula) in enumerate(self.derived.items()):
            if later := [used for used in formula.names if used in list(self.derived)[place:]]:
                raise SettingError(f"derived.{name} reads {later[0]!r} before it is derived. Reorder or rename them.")
        return self

    def _check_names(self) -> None:
        refuse_unknown("new.configuration", self.new.configuration, self.configuration, "under [configuration]")
        known = [*self.inputs, *self.configuration]
        for name, formula in self.derived.items():
            known += [name] if set(formula.names) <= set(known) else []
        for key, rules in (("limits", self.limits), ("cost", [self.cost] if self.cost else [])):
            refuse_unknown(key, [name for rule in rules for name in rule.names], known, "known before a run")


_TOML_SLIPS = {
    r"\\": "Write paths with / and not \\.",
    r"[“”„‘’]": 'Use straight quotes, ".',
    r"\xa0": "It holds a no-break space. Type the spaces again.",
    r"^\s*\[.*\w[^\w.\]\"'-]|^[^=\"'\[]*\w[^\w.=-]+\w[^=]*=": 'Put a name with spaces or signs in "quotes".',
    r"=\s*-?\d+,\d|[=\[,\s]-?\.\d": "Write numbers like 0.5, with a point and a digit before it.",
    r"=\s*(?:True|False|TRUE|FALSE)\b": "Write true and false in lower case.",
    r"=\s*[\d.\s]*[^\d.\s\"'\[{]": 'Put text, and a number with a unit, in "quotes".',
}


def _toml_hint(text: str, error: str) -> str:
    """The line at fault, and the likely remedy."""
    if not (found := re.search(r"at line (\d+)", error)):
        return ""
    line = text.split("\n")[int(found[1]) - 1].strip()[:200]
    slips = () if "overwrite" in error or "twice" in error else _TOML_SLIPS
    remedy = next((_TOML_SLIPS[slip] for slip in slips if re.search(slip, line.partition(" #")[0])), "Correct it.")
    return f" The line is `{line}`. {remedy}"


def refuse_unknown(key: str, names: Iterable[str], known: Collection[str], what: str) -> None:
    if unknown := [name for name in names if name not in known]:
        offer = did_you_mean(unknown[0], known)
        raise SettingError(f"{FILE_NAME}, {key}: {unknown[0]!r} is not {what}. {offer}")


_WANTED = {
    "float_type": "a number",
    "int_type": "a whole number",
    "string_type": "text in quotes",
    "bool_type": "true or false",
    "list_type": "a list in [brackets], or a heading in [[double brackets]]",
    "dict_type": "a table of keys and values",
    "model_type": "a table of keys and values",
    "too_short": "at least one entry",
    "string_too_short": "some text",
}


def _explain(failure: ValidationError) -> str:
    """The first fault, as the end of a line that starts with the file's name."""
    fault = failure.errors()[0]
    if fault["type"] == "value_error":
        problem = str(fault["ctx"]["error"])
    elif fault["type"] == "missing":
        problem = "This key is missing. Add it."
    else:
        wanted = _WANTED.get(fault["type"]) or fault["msg"].removeprefix("Input should be ")
        problem = f"Give {wanted}, not {repr(fault['input'])[:80]}."
    return f", {key}: {problem}" if (key := _key(fault["loc"])) else f": {problem}"


def _key(location: Sequence[int | str]) -> str:
    return "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in location).lstrip(".")
