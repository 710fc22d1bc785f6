"""The settings that a rig allows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import isfinite, prod
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from similitude.arrays import Array, Mask
from similitude.campaign import failures
from similitude.campaign.accuracy import leaves_out
from similitude.campaign.arguments import check_model
from similitude.columns import Table, by_name, label, labels, numbers
from similitude.errors import DataError, SettingError, did_you_mean
from similitude.even_points import even_points
from similitude.expressions import Expression
from similitude.model import Model
from similitude.schema import Schema, Variable, as_given

Rule = str | Expression | Callable[[pd.DataFrame], ArrayLike]
"""An expression such as "phi * mach <= 3", or a function from a table of settings to a value for each row."""

LARGEST_GRID = 200_000  # a larger grid of discrete settings is sampled
SAMPLES = (2048, 16_384, 262_144)  # tried in turn, until the limits leave enough
ENOUGH = 1000
REGION = 512
CATEGORY = 0.25  # a failure warns of the same setting in another category as of one a third of a range away
SLACK = 0.02  # of a range
ON_SETTING = 0.05  # of a range: a run that came this close to a setting stands for it
FINEST_STEP = 1e-9  # of a range


class Region(NamedTuple):
    points: pd.DataFrame
    failing_share: float  # of what is allowed, which the points leave out
    space: "Space"

    def holds(self, model: Model, runs: pd.DataFrame) -> Mask:
        """Which runs lie within it, or as near as a rig gets. An input that cannot be set is taken as it comes."""
        x, area = encoded(model, runs, "runs"), encoded(model, self.points, "region's points")
        settable = np.array([v.name not in self.space.expected for v in model.schema.inputs for _ in range(v.width)])
        x, area = x * settable, area * settable
        within = (np.abs(x - x.clip(area.min(axis=0), area.max(axis=0))) <= ON_SETTING).all(axis=1)
        allowed = self.space.within_limits(model.schema, runs.assign(**self.space.expected), model.configuration)
        return np.asarray(within & (allowed | (failures.nearest(x, area) <= ON_SETTING)))

    def caveats(self, subject: str) -> list[str]:
        return [leaves_out(subject, self.failing_share, "runs are likely to fail")] if self.failing_share else []


class Hazards(NamedTuple):
    """What the failed runs say of some settings."""

    risk: Array  # the chance that a run fails
    untried: Mask  # the risk is only a guess from afar
    sound: Mask  # left in the region


@dataclass(frozen=True, eq=False)
class Space:
    """What the rig allows, within the family's ranges. The mappings are by input.

    Args:
        ranges: The lowest and highest value, where that differs from the family's.
        levels: The only values, or categories, that can be set.
        steps: The step between settings, counted from the low end of the range.
        expected: The likely value of each input that cannot be set. Accuracy is still sought over its whole range.
        slow: The inputs that are slow to change, slowest first.
        limits: Conditions that every run must meet.
        cost: The cost of a run.
        candidates: A table of the allowed settings, in place of numeric levels and steps.
        complete: Adds to a table of settings any further columns that limits and cost read.
        units: The units of the columns that expressions read.
    """

    ranges: Mapping[str, Sequence[float]] = field(default_factory=dict)
    levels: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    steps: Mapping[str, float] = field(default_factory=dict)
    expected: Mapping[str, Any] = field(default_factory=dict)
    slow: Sequence[str] = ()
    limits: Sequence[Rule] = ()
    cost: Rule | None = None
    candidates: Table | None = None
    complete: Callable[[pd.DataFrame], pd.DataFrame] | None = None
    units: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name in ("ranges", "levels", "steps", "expected", "units"):
            object.__setattr__(self, name, by_name(getattr(self, name), name))
        for name in ("slow", "limits"):
            alone = isinstance(given := getattr(self, name), str | Expression) or callable(given)
            object.__setattr__(self, name, (given,) if alone else () if given is None else tuple(given))
        if wrong := [name for name, value in self.expected.items() if not np.isscalar(value) or pd.isna(value)]:
            raise SettingError(f"The expected value of {wrong[0]!r} is {self.expected[wrong[0]]!r}. Give one value.")
        if wrong := [name for name, step in self.steps.items() if not (_is_number(step) and step > 0)]:
            raise SettingError(f"The step of {wrong[0]!r} is {self.steps[wrong[0]]!r}. Give a number above zero.")
        if empty := [name for name, levels in self.levels.items() if np.isscalar(levels) or not len(levels)]:
            raise SettingError(f"No levels are listed for {empty[0]!r}. Give a list of at least one.")

    def settings(self, model: Model) -> pd.DataFrame:
        """The runs that can be asked for: all of them if they are few, or else an even spread."""
        return self._allowed(model, self.expected)

    def region(self, model: Model, failed: Table | None = None) -> pd.DataFrame:
        """The points where accuracy matters: those allowed, less those where runs are likely to fail."""
        return self.survey(model, failed).points

    def failing_share(self, model: Model, failed: Table | None) -> float:
        """How much of what is allowed the region leaves out."""
        return self.survey(model, failed).failing_share

    def survey(self, model: Model, failed: Table | None) -> Region:
        """Both `region` and `failing_share`, for the work of one."""
        points = self._allowed(model, {})
        if len(points := points[sound := hazards(model, points, failed).sound]) > REGION:
            even = self.candidates is None and self._grid_size(self._variables(model.schema), {}) > LARGEST_GRID
            points = points.head(REGION) if even else points.sample(REGION, random_state=0)
        return Region(points, float(np.mean(~sound)), self)

    def contains(self, schema: Schema, runs: pd.DataFrame, configuration: Mapping[str, Any]) -> Mask:
        """Which runs are within the ranges and the limits, give or take the gap between commanded and achieved."""
        unknown = {variable.name: np.nan for variable in schema.configuration}
        inside = self.within_limits(schema, runs, unknown | dict(configuration))
        return inside & self._within_ranges(self._variables(schema), runs, SLACK)

    def costs(self, model: Model, settings: pd.DataFrame) -> Array:
        if self.cost is None:
            return np.ones(len(settings))
        costs = self._evaluate(self.cost, model.schema, self._with_context(model.schema, settings, model.configuration))
        if (wrong := ~((costs > 0) & np.isfinite(costs))).any():
            row = int(wrong.argmax())
            where = ", ".join(f"{name} = {settings[name].iloc[row]}" for name in model.inputs)
            raise SettingError(f"The cost is {costs[row]:g} at {where}. It must be above zero for every allowed run.")
        return costs

    def _allowed(self, model: Model, fixed: Mapping[str, Any]) -> pd.DataFrame:
        check_model(model)
        variables = self._variables(model.schema)
        if self.candidates is not None:
            table = model.schema.frame(self.candidates, "candidates")
            table = table.assign(**{name: value for name, value in self.expected.items() if name not in table.columns})
            model.schema.encode(table, "candidates")
            stated = [v for v in variables if v.levels or v.name in self.ranges]
            table = table[self._within_ranges(stated, table, 1e-9)]  # an end may have come through a change of unit
            kept = table[self.within_limits(model.schema, table, model.configuration)]
        elif self._grid_size(variables, fixed) <= LARGEST_GRID:
            axes = [self._at(v, (np.arange(n := self._count(v, fixed)) + 0.5) / n, fixed) for v in variables]
            table = pd.MultiIndex.from_product(axes, names=model.inputs).to_frame(index=False)
            kept = table[self.within_limits(model.schema, table, model.configuration)]
        else:
            for count in SAMPLES:
                fractions = even_points(count, len(variables))
                table = pd.DataFrame({v.name: self._at(v, fractions[:, k], fixed) for k, v in enumerate(variables)})
                if len(kept := table[self.within_limits(model.schema, table, model.configuration)]) >= ENOUGH:
                    break
            kept = kept.drop_duplicates()
        if not len(kept):
            limits = "; ".join(map(_name, self.limits)) or "none"
            raise DataError(f"No setting is within both the ranges and the limits ({limits}). Loosen one of them.")
        return kept

    def _variables(self, schema: Schema) -> list[Variable]:
        named = [*self.ranges, *self.levels, *self.steps, *self.expected, *self.slow]
        inputs = [variable.name for variable in schema.inputs]
        if unknown := [name for name in named if name not in inputs]:
            raise SettingError(f"{unknown[0]!r} is not an input. {did_you_mean(unknown[0], inputs)}")
        variables = []
        for variable in schema.inputs:
            if variable.levels and (variable.name in self.ranges or variable.name in self.steps):
                raise SettingError(f"{variable.name!r} is a category, and has no range or step. Give its `levels`.")
            if (ends := self.ranges.get(variable.name)) is not None:
                if np.shape(ends) != (2,) or not all(map(_is_number, ends)) or ends[0] > ends[1]:
                    raise SettingError(f"The range of {variable.name!r} is {ends!r}. Give its two ends, lowest first.")
                variable = replace(variable, low=float(ends[0]), high=float(ends[1]))
                levels, margin = filter(_is_number, self.levels.get(variable.name, ())), 1e-9 * variable.span
                if outside := [level for level in levels if not ends[0] - margin <= level <= ends[1] + margin]:
                    raise SettingError(
                        f"The level {outside[0]:g} of {variable.name!r} is outside its range. Change one of them."
                    )
            if (step := self.steps.get(variable.name, np.inf)) < FINEST_STEP * variable.span:
                raise SettingError(
                    f"The step of {variable.name!r} is {step:g}, under a billionth of its range. "
                    "Give the step that the rig can set, or none."
                )
            variables.append(variable)
        return variables

    def _grid_size(self, variables: list[Variable], fixed: Mapping[str, Any]) -> float:
        return prod(self._count(variable, fixed) for variable in variables)

    def _count(self, variable: Variable, fixed: Mapping[str, Any]) -> float:
        """How many values an input can take."""
        if variable.name in fixed:
            return 1
        if len(levels := self.levels.get(variable.name, variable.levels)):
            return len(set(levels))
        if variable.name in self.steps:
            return int((variable.high - variable.low) / self.steps[variable.name] + 1e-9) + 1
        return np.inf if variable.high > variable.low else 1

    def _at(self, variable: Variable, fractions: Array, fixed: Mapping[str, Any]) -> Any:
        """The settings that lie these fractions of the way through an input's values."""
        name = variable.name
        if np.isinf(count := self._count(variable, fixed)):
            # A thousandth of the range is as fine as anyone sets a dial. Rounding comes before the limits are checked.
            per_unit = 10.0 ** (digits := 3 - int(np.floor(np.log10(variable.span) + 0.5)))
            ends = np.ceil(variable.low * per_unit - 1e-9), np.floor(variable.high * per_unit + 1e-9)
            return ((variable.at(fractions) * per_unit).round().clip(*ends) / per_unit).round(digits)
        places = np.minimum((fractions * count).astype(int), int(count) - 1)
        if len(levels := [fixed[name]] if name in fixed else list(self.levels.get(name, variable.levels))):
            cells = pd.DataFrame({name: list(dict.fromkeys(levels))})
            variable.encode(cells, "levels")
            return (labels(cells[name]).to_numpy() if variable.levels else numbers(cells, name, "levels"))[places]
        step = min(self.steps.get(name, np.inf), variable.span)
        return (variable.low + step * places).round(9 - int(np.log10(step)))

    def _within_ranges(self, variables: list[Variable], table: pd.DataFrame, slack: float) -> Mask:
        inside = np.ones(len(table), dtype=bool)
        for v in variables:
            if not v.levels:
                values = numbers(table, v.name, "runs")
                inside &= np.abs(values - values.clip(v.low, v.high)) <= slack * v.span
            elif v.name in self.levels:
                inside &= labels(table[v.name]).isin([label(level) for level in self.levels[v.name]]).to_numpy()
        return inside

    def within_limits(self, schema: Schema, table: pd.DataFrame, configuration: Mapping[str, Any]) -> Mask:
        allowed = np.ones(len(table), dtype=bool)
        context = self._with_context(schema, table, configuration) if self.limits else table
        for limit in self.limits:
            if isinstance(limit, str) and not Expression.parse(limit).is_condition:
                raise SettingError(f"The limit {limit!r} is not a comparison. Write it like 'phi * mach <= 3'.")
            answers = np.nan_to_num(self._evaluate(limit, schema, context))
            if callable(limit) and not np.isin(answers, (0, 1)).all():
                raise SettingError(f"The limit {_name(limit)} gives numbers. Make it give True or False for each row.")
            allowed &= answers != 0
        return allowed

    def _with_context(self, schema: Schema, table: pd.DataFrame, configuration: Mapping[str, Any]) -> pd.DataFrame:
        table = as_given(schema, table.assign(**configuration))
        return self.complete(table) if self.complete else table

    def _evaluate(self, rule: Rule, schema: Schema, table: pd.DataFrame) -> Array:
        if callable(rule):
            if (values := np.asarray(rule(table), dtype=float)).shape not in ((), (1,), (len(table),)):
                raise SettingError(f"The function {_name(rule)} must give one value for each row of its table.")
            return np.broadcast_to(values, len(table))
        expression = rule if isinstance(rule, Expression) else Expression.parse(str(rule))
        known = {variable.name: variable.levels for variable in schema.inputs if variable.levels}
        for name, text in expression.texts:
            if name in known and text not in known[name]:  # it would match no run, and so guard none
                raise SettingError(
                    f"The expression {expression.text!r} names {text!r}, which is not a category of {name!r}. "
                    f"{did_you_mean(text, known[name])}"
                )
        return expression.evaluate(table, self.units)


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and isfinite(value)


def _name(rule: Rule) -> str:
    return getattr(rule, "__name__", str(rule))


def space_of(space: Space | None) -> Space:
    if not isinstance(space, Space | None):
        raise SettingError(
            f"The space must be a campaign.Space, not a {type(space).__name__}. "
            "For a table of allowed settings, give Space(candidates=table)."
        )
    return space or Space()


def encoded(model: Model, table: Table | None, role: str) -> Array:
    """(n, d) settings in the unit box. A row that lacks an input, such as one not yet measured, is at its middle."""
    if table is None or not len(frame := model.schema.frame(table, role)):
        return model.measured.x[:0]
    return np.nan_to_num(model.schema.encode(frame, role, gaps=True), nan=0.5)


def points_of(model: Model, region: Table | None) -> pd.DataFrame:
    """The points of a region, by default the family's ranges."""
    points = Space().region(model) if region is None else model.schema.frame(region, "region's points")
    if not len(points):
        raise DataError("The region has no points. Give some, or leave it out.")
    return points


def hazards(model: Model, settings: pd.DataFrame, failed: Table | None) -> Hazards:
    """The failures never take all of the settings."""
    if not len(bad := encoded(model, failed, "failed runs")):
        return Hazards(np.zeros(count := len(settings)), np.zeros(count, dtype=bool), np.ones(count, dtype=bool))
    x, bad, good = (for_distances(model, x) for x in (encoded(model, settings, "settings"), bad, model.measured.x))
    risk = failures.risk(x, bad, good, len(model.inputs))
    untried = failures.untried(x, risk, bad, good)
    lost = failures.written_off(risk, len(bad)) & ~untried
    return Hazards(risk, untried, ~lost | lost.all())


def for_distances(model: Model, x: Array) -> Array:
    """Encoded settings, with the categories drawn closer together."""
    return x * np.where(model.schema.categorical, CATEGORY, 1)
