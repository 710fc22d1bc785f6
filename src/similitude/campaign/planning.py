"""Choose the next runs, and put them in the order that suits the rig."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from similitude import suggestion
from similitude.arrays import Array, Mask
from similitude.campaign import accuracy, gaps
from similitude.campaign.accuracy import Tolerances
from similitude.campaign.arguments import check_model
from similitude.campaign.failures import nearest
from similitude.campaign.space import ON_SETTING, Space, encoded, hazards, space_of
from similitude.columns import Table, label
from similitude.errors import DataError, SettingError
from similitude.model import Model
from similitude.schema import as_given
from similitude.suggestion import Aim
from similitude.tolerance import Tolerance

SAME_SETTING = 1e-3  # of the ranges: settings closer than this are one
LARGEST_BATCH = 500
DRAWS_PER_CHECK = 4
CAUTION = 4  # the power of the chance of success: a failure wastes a run and may harm the rig
UNTRIED = 0.45  # the chance of failure on ground that is feared but untried: a run goes there only if worth much


class NothingLeft(DataError):
    """Every allowed setting has been run, has failed or is pending."""


def plan(
    model: Model,
    count: int = 1,
    space: Space | None = None,
    *,
    pending: Table | None = None,
    failed: Table | None = None,
    unreached: Table | None = None,
    tolerance: Tolerances | None = None,
    repeats: bool = True,
) -> pd.DataFrame:
    """The next runs in run order, with their `rank` and today's predictions. Fewer than `count` if no more are allowed.

    Args:
        space: What the rig allows. The default is anything within the family's ranges.
        pending: Runs that are planned but have no result yet.
        failed: Settings at which the rig failed. The plan keeps away from them.
        unreached: Settings that were asked for, in runs that achieved others. They count as made.
        tolerance: Errors count in its terms, and the outputs that are farthest from it are favoured.
        repeats: Whether a setting may be run again, once too few new ones are left.
    """
    check_model(model)
    _check_count(count)
    space = space_of(space)
    region = space.region(model, failed)
    tolerances = accuracy.by_output(tolerance, model.schema, required=False)
    weights = _weights(model, tolerances, region)
    relative = {name: allowed.basis == "reading" for name, allowed in tolerances.items()}
    waiting, points = encoded(model, pending, "pending runs"), encoded(model, region, "region's points")
    taken = np.vstack([waiting, encoded(model, unreached, "unreached settings")])

    def aim(k: int, x: Array) -> Aim:
        name = model.outputs[k]
        area = suggestion.thinned(points[gaps.measurable(model, name, points)])
        return Aim(k, weights[k], relative.get(name), area, (1 - gaps.risk(model, name, x)) ** CAUTION)

    def best(within: Space, how_many: int) -> pd.DataFrame:
        settings, risk, untried = _open_settings(model, within, waiting, failed)
        visited = _visits(model, within, settings)
        risk, tried = np.where(untried, UNTRIED, risk), visited(model.measured.x) > 0
        allowed = tried & repeats
        allowed[~tried] = _safest(risk[~tried], how_many)
        settings = _not_empty(settings[allowed])
        x = encoded(model, settings, "settings")
        cost = within.costs(model, settings) / (1 - risk[allowed].clip(max=0.99)) ** CAUTION
        aims = [aim(k, x) for k in suggestion.weighed(weights)]
        held = suggestion.held_back(model, aims, taken, visited)[allowed]
        return settings.iloc[suggestion.choose(model, aims, min(how_many, len(x)), x, cost, held, taken)]

    chosen = best(space, count)
    if (free := [name for name in space.slow if name not in space.levels]) and space.candidates is None:
        # No two runs would share a value of a continuous input, and there would be nothing to group.
        few = {name: _representatives(chosen[name]) for name in free}
        grouped = best(replace(space, levels={**space.levels, **few}), count)
        chosen = grouped if len(grouped) == len(chosen) else chosen
    return _sheet(model, space, chosen)


def plan_verification(
    model: Model,
    count: int = 5,
    space: Space | None = None,
    *,
    pending: Table | None = None,
    failed: Table | None = None,
    repeats: bool = True,
    cautious: bool = True,
) -> pd.DataFrame:
    """Runs for `verify`: a fair sample of the region, at settings that the model was not fitted to.

    Unlike `plan`, it pays no heed to cost or to where the model is unsure, since either would bias the verdict.
    `pending` holds the verification runs that are already planned or done. `repeats` allows fitted settings once
    there are no others. `cautious` spares a rig the parts of the region where a run is more likely to fail than not.
    """
    check_model(model)
    _check_count(count)
    space = space_of(space)
    taken = encoded(model, pending, "pending runs")
    settings, risk, _ = _open_settings(model, space, taken, failed)
    if (fresh := _visits(model, space, settings)(model.measured.x) == 0).any() or not repeats:
        settings, risk = _not_empty(settings[fresh]), risk[fresh]
    if cautious:
        settings = settings[_safest(risk, count)]
    draws = settings.sample(min(DRAWS_PER_CHECK * count, len(settings)), random_state=len(model.labels) + len(taken))
    x = encoded(model, draws, "settings")
    picks: list[int] = []
    for _ in range(min(count, len(draws))):  # farthest first, so that few runs do not fall in a clump
        distance = nearest(x, np.vstack([taken, x[picks]]))
        distance[picks] = -1
        picks.append(int(distance.argmax()))
    return _sheet(model, space, draws.iloc[picks])


def _check_count(count: int) -> None:
    if not isinstance(count, int | np.integer) or not 1 <= count <= LARGEST_BATCH:
        raise SettingError(f"Cannot plan {count!r} runs. Give a whole number from 1 to {LARGEST_BATCH}.")


def _open_settings(
    model: Model, space: Space, waiting: Array, failed: Table | None
) -> tuple[pd.DataFrame, Array, Mask]:
    """Those in the region that are neither pending nor failed, with their risk and whether they are untried."""
    settings = space.settings(model)
    if settings.duplicated(model.inputs).any():  # a table of candidates may list a setting twice: the cheaper stands
        settings = settings.iloc[np.argsort(space.costs(model, settings), kind="stable")].drop_duplicates(model.inputs)
    risk, untried, sound = hazards(model, settings, failed)
    closed = np.vstack([waiting, encoded(model, failed, "failed runs")])
    free = sound & (_visits(model, space, settings)(closed) == 0)
    return _not_empty(settings[free]), risk[free], untried[free]


def _not_empty(settings: pd.DataFrame) -> pd.DataFrame:
    if not len(settings):
        raise NothingLeft("Every allowed setting has been run, has failed or is pending. Allow more settings.")
    return settings


def _visits(model: Model, space: Space, settings: pd.DataFrame) -> Callable[[Array], Array]:
    """From some runs to how many of them are at each of the settings.

    An input that cannot be set does not tell settings apart. An achieved value stands for the level or step that is
    nearest to it, if that is within `ON_SETTING`.
    """
    x = encoded(model, settings, "settings")
    owners = [variable.name for variable in model.schema.inputs for _ in range(variable.width)]
    stepped = [name in space.levels or name in space.steps or space.candidates is not None for name in owners]
    settable = [name not in space.expected for name in owners]

    def count(runs: Array) -> Array:
        runs = runs.copy()
        for k in np.flatnonzero(stepped) if len(runs) else ():
            values = np.unique(x[:, k])
            closest = values[np.searchsorted((values[1:] + values[:-1]) / 2, runs[:, k])]
            runs[:, k] = np.where(np.abs(closest - runs[:, k]) < ON_SETTING, closest, runs[:, k])
        return suggestion.visits(x[:, settable], runs[:, settable], SAME_SETTING)

    return count


def _safest(risk: Array, count: int) -> Mask:
    """The settings that are more likely to work than not. If there are none, the least risky tenth."""
    if (risk < 0.5).any() or not len(risk):
        return risk < 0.5
    safest: Mask = risk <= np.quantile(risk, min(max(0.1, count / len(risk)), 1))
    return safest


def _weights(model: Model, tolerances: dict[str, Tolerance], region: pd.DataFrame) -> list[float]:
    """By output, the square of its expected error over its tolerance, bounded so that none is ignored or takes all."""
    if not tolerances or len(model.outputs) == 1:
        return [1.0] * len(model.outputs)
    points = region.iloc[:: -(-len(region) // 128)]
    bands, x = model.predict(points, noise=False), encoded(model, points, "region's points")
    scores = {}
    for name, allowed in tolerances.items():
        band = bands[gaps.measurable(model, name, x)]
        scores[name] = allowed.score(accuracy.deviation(band, f"{name}_lower", f"{name}_upper"), band[name])
    return [float(np.clip(scores.get(name, 0), 0.2, 2)) ** 2 for name in model.outputs]


def _representatives(values: "pd.Series[float]") -> list[float]:
    """About the root of their number, spread over their range."""
    ordered = values.sort_values().to_numpy()
    count = int(np.ceil(np.sqrt(len(ordered)))) if len(ordered) > 2 else 1
    return list(ordered[np.linspace(0, len(ordered) - 1, count).round().astype(int)]) if count > 1 else [values.iloc[0]]


def _sheet(model: Model, space: Space, chosen: pd.DataFrame) -> pd.DataFrame:
    sheet = chosen[model.inputs].reset_index(drop=True)
    predicted = model.predict(sheet).rename(columns={name: f"{name}_predicted" for name in model.outputs})
    extras = pd.DataFrame({"rank": np.arange(1, len(sheet) + 1)})
    if space.cost is not None:
        extras["run_cost"] = space.costs(model, chosen)
    sheet = pd.concat([extras.drop(columns=model.inputs + model.outputs, errors="ignore"), sheet, predicted], axis=1)
    sheet = as_given(model.schema, sheet.iloc[_run_order(sheet, space.slow, model.runs.tail(1))])
    return sheet.reset_index(drop=True) if space.candidates is None else sheet.set_axis(chosen.index[sheet.index])


def _run_order(sheet: pd.DataFrame, slow: Sequence[str], last: pd.DataFrame) -> list[int]:
    """Sweep each slow input within the groups of the slower ones, from the end nearer to where the rig was left."""
    if not slow:
        return list(sheet.index)
    name, order = slow[0], []
    values = sorted(sheet[name].unique())
    now = last[name].iloc[0] if len(last) else sheet[name].iloc[0]
    if isinstance(now, str):
        values.sort(key=lambda value: label(value) != now)
    elif abs(values[-1] - now) < abs(values[0] - now):
        values.reverse()
    for value in values:
        order += _run_order(sheet[sheet[name] == value], slow[1:], last)
        last = sheet.loc[order[-1:]]
    return order
