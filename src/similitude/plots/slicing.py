"""The model along one input at a time, with the others held.

Sliders move between stops, and every curve for every combination of stops is computed by the model itself.
Nothing is interpolated between them, so the number of stops is what gives way when there are many inputs.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from similitude.arrays import Array, Mask
from similitude.plots import chart
from similitude.plots.axis import Axis, spans_decades
from similitude.plots.chart import Band, Chart, Curve, Mark, Points
from similitude.plots.subject import Subject

MOST_SLIDERS = 6
MOST_POINTS = 60_000  # for one output: a slider that would pass this, even with the fewest stops, is left out
STOPS = (3, 5, 9, 17)  # odd, so that the middle is one
TRACE = (161, 65, 33, 25, 17, 17)  # points on a curve, by the number of sliders
NEAR = 0.1  # of an input's range
LEAST_SHARE = 0.12  # of the axis that the new process keeps, however far off a relative lies
VALUE, LOWER, UPPER, BEYOND, RELATIVES = range(5)  # the rows of a sweep


@dataclass(frozen=True, eq=False)
class Slices:
    subject: Subject
    stops: tuple[Array, ...]  # for each input, the values that it can be held at
    start: tuple[int, ...]  # for each input, the stop that is shown first

    @classmethod
    def through(cls, subject: Subject, at: Mapping[str, Any] | None = None) -> "Slices":
        """Without sliders."""
        setting = subject.setting(at or {})
        return cls(subject, tuple(setting[:, None]), (0,) * len(setting))

    @classmethod
    def movable(cls, subject: Subject, budget: int) -> "Slices":
        """With sliders on the inputs that matter most, and as many stops as `budget` predictions allow."""
        counts, middles = _stop_counts(subject, budget), subject.setting({})
        stops = [subject.dimensions[k].stops(counts[k]) if k in counts else x for k, x in enumerate(middles[:, None])]
        start = (int(np.abs(values - middle).argmin()) for values, middle in zip(stops, middles, strict=True))
        return cls(subject, tuple(stops), tuple(start))

    @property
    def sliders(self) -> list[int]:
        return [k for k, stops in enumerate(self.stops) if len(stops) > 1]

    @cached_property
    def relatives(self) -> list[str]:
        """Those that the model leans on most, of the ones that fit on one axis with the new process."""
        subject, weights = self.subject, self.subject.explanation.weights
        own, curves = subject.band(subject.probes)[:BEYOND], subject.relatives(subject.probes)
        fitting: list[str] = []
        for name in sorted(map(str, curves), key=lambda name: -weights.get(name, 0.0)):
            shown = [own[VALUE], *(curves[other] for other in (*fitting, name))]
            axis = Axis.around("", *shown, own, log=subject.logarithmic or spans_decades(*shown))
            flat = np.ptp(own[VALUE]) <= 1e-9 * np.abs(own[VALUE]).max()
            if flat or np.ptp(axis.fraction(own).clip(0, 1)) >= LEAST_SHARE:
                fitting.append(name)
            if len(fitting) == len(chart.OTHERS):
                break
        return sorted(fitting)

    @cached_property
    def traces(self) -> dict[int, Array]:
        count = TRACE[max(len(self.sliders), 1) - 1]
        return {k: self.subject.dimensions[k].trace(count) for k in self.subject.ranked}

    @cached_property
    def sweeps(self) -> dict[int, Array]:
        """By input: (positions of the other sliders, rows, trace). An input without a slider has the start alone."""
        sweeps = {}
        for k, trace in self.traces.items():
            held = self.stops if k in self.sliders else tuple(self.setting[:, None])
            points = np.repeat(self._positions(held, without=k)[:, None], len(trace), axis=1)
            points[:, :, k] = np.nan_to_num(trace)
            flat = points.reshape(-1, points.shape[-1])
            rows = np.vstack([self.subject.band(flat), self.subject.relatives(flat)[self.relatives].to_numpy(float).T])
            sweeps[k] = np.where(np.isnan(trace), np.nan, rows.reshape(len(rows), -1, len(trace)).swapaxes(0, 1))
        return sweeps

    @cached_property
    def readings(self) -> Array:
        """(positions of all sliders, 4) the prediction where the slices cross."""
        return self.subject.band(self._positions(self.stops)).T

    @property
    def setting(self) -> Array:
        return np.array([stops[place] for stops, place in zip(self.stops, self.start, strict=True)])

    @cached_property
    def axis(self) -> Axis:
        """One scale for every slice and position. The very widest intervals may run off it."""
        rows = self._everywhere
        shown = (rows[VALUE], rows[RELATIVES:], self.subject.measured[~self.subject.suspect])
        bounds = [np.nanquantile(rows[LOWER], 0.05), np.nanquantile(rows[UPPER], 0.95)]
        return Axis.around(self.subject.title, *shown, bounds, log=self.subject.logarithmic or spans_decades(*shown))

    @cached_property
    def note(self) -> str:
        total = len(self.subject.relatives(self.subject.probes[:1]).columns)
        if len(self.relatives) == total:
            return ""
        if not self.relatives:
            return "No relative is drawn: on a common scale, the new process would look flat."
        return f"Drawn: {len(self.relatives)} of {total} relatives, the most leaned on of those that fit the scale."

    @property
    def legend(self) -> list[Mark]:
        """The marks that show in any slice, at any position of the sliders."""
        k = self.subject.ranked[0]
        runs = [replace(mark, y=mark.x) for mark in self.runs_along(k, self.axis)]
        return chart.legend([*self.curves(k, self._everywhere), *runs])

    def near(self, k: int, value: float) -> Mask:
        """Which runs had input `k` close to this value."""
        dimension = self.subject.dimensions[k]
        if dimension.variable.levels or not dimension.varies:
            return np.abs(dimension.runs - value) < (0.5 if dimension.varies else np.inf)
        return np.abs(dimension.reach.fraction(dimension.runs) - dimension.reach.fraction(value)) <= NEAR

    @property
    def held(self) -> str:
        """Where the slices cross, for a figure, which has no sliders to show it."""
        pairs = zip(self.subject.dimensions, self.setting, strict=True)
        values = ", ".join(f"{dimension.variable.name} = {dimension.text(value)}" for dimension, value in pairs)
        return f"Sliced through {values}." if len(self.setting) > 1 else ""

    def charts(self) -> list[Chart]:
        """The most influential input first."""
        return [replace(self.chart(k), note=f"{self.held} {self.note}".strip()) for k in self.subject.ranked]

    def chart(self, k: int) -> Chart:
        """The slice along input `k`, with the sliders at their start."""
        others = [j for j in self.sliders if j != k and k in self.sliders]
        shape = [len(self.stops[j]) for j in others]
        rows = self.sweeps[k].reshape(*shape, *self.sweeps[k].shape[1:])[tuple(self.start[j] for j in others)]
        marks = (*self.curves(k, rows), *self.runs_along(k, self.axis))
        title = f"Along {self.subject.model.inputs[k]}"
        return Chart(title, self.subject.dimensions[k].axis, self.axis, marks, note=self.note)

    def curves(self, k: int, rows: Array) -> list[Band | Curve]:
        """The marks that move with the sliders, from `rows` (rows, ..., trace)."""
        x, beyond = self.traces[k], np.where(rows[BEYOND] > 0, 1.0, np.nan)
        relatives = zip(self.relatives, chart.OTHERS, rows[RELATIVES:], strict=False)
        return [
            Band("Beyond the data", chart.BEYOND, x, self.axis.low * beyond, self.axis.high * beyond),
            *reversed([Curve(name, style, x, curve) for name, style, curve in relatives]),
            Band("95 % interval", chart.INTERVAL, x, rows[LOWER], rows[UPPER]),
            Curve("New process", chart.MODEL, x, rows[VALUE]),
        ]

    def runs_along(self, k: int, y: Axis) -> list[Points]:
        """The runs as measured: those off the slice, those near it, and the suspect ones."""
        subject = self.subject
        near = np.all([self.near(j, value) | (j == k) for j, value in enumerate(self.setting)], axis=0)
        axes, close = (subject.dimensions[k].axis, y), near[~subject.suspect]
        sound, suspect = chart.run_marks(axes, subject.runs[:, k], subject.measured, subject.suspect, subject.run_names)
        if len(subject.ranked) == 1:
            return [sound, suspect]
        return [
            Points("Run off this slice", chart.FAR_RUN, sound.x, sound.y, sound.names),
            Points("Run near this slice", chart.RUN, sound.x, np.where(close, sound.y, np.nan), sound.names),
            suspect,
        ]

    @cached_property
    def _everywhere(self) -> Array:
        """(rows, points) all the sweeps together."""
        return np.hstack([sweep.swapaxes(0, 1).reshape(sweep.shape[1], -1) for sweep in self.sweeps.values()])

    def _positions(self, stops: tuple[Array, ...], without: int | None = None) -> Array:
        """(positions, inputs) every combination of the sliders' stops, with the last slider turning fastest."""
        moving = [k for k in self.sliders if k != without]
        points = np.tile(self.setting, (math.prod(len(stops[k]) for k in moving), 1))
        for k, grid in zip(moving, np.meshgrid(*(stops[k] for k in moving), indexing="ij"), strict=True):
            points[:, k] = grid.ravel()
        return points


def _stop_counts(subject: Subject, budget: int) -> dict[int, int]:
    """By input with a slider, its number of stops. A category needs one for each level."""
    dimensions = subject.dimensions

    def cost(counts: dict[int, int]) -> int:
        positions = math.prod(counts.values())
        return sum(positions // count * len(dimensions[k].trace(TRACE[len(counts) - 1])) for k, count in counts.items())

    counts: dict[int, int] = {}
    for k in subject.ranked:
        wider = counts | {k: len(dimensions[k].variable.levels) or STOPS[0]}
        if len(wider) <= MOST_SLIDERS and cost(wider) <= MOST_POINTS:
            counts = wider
    for count in STOPS[1:]:
        for k in list(counts):
            if not dimensions[k].variable.levels and cost(counts | {k: count}) <= budget:
                counts[k] = count
    return counts if len(counts) > 1 else {}
