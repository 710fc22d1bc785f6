"""What the existing processes cover, from which a new one's envelope is drawn."""

from dataclasses import dataclass

import numpy as np

from similitude.arrays import Array
from similitude.envelope import Envelope, box
from similitude.explanation import FEWEST_RUNS
from similitude.measurements import Measurements
from similitude.relatives import Relative

REMOTE = 1.0  # how far a configuration may lie outside the existing ones, in its range


@dataclass(frozen=True, eq=False)
class Coverage:
    outline: Array  # enough of the existing inputs to draw their envelope
    boxes: Array  # (outputs, 2, d) around the existing rows that have each output
    configurations: Array  # (2, c) the box around the existing processes'

    @classmethod
    def of(cls, relatives: list[Relative]) -> "Coverage":
        boxes = _union([_boxes(relative.measured) for relative in relatives])
        return cls(_outline(relatives), boxes, box(np.array([relative.configuration for relative in relatives])))

    def envelope(self, runs: Measurements, configuration: Array) -> Envelope:
        """Where the existing rows and the runs together cover every output."""
        envelope = Envelope.around(np.vstack([self.outline, runs.x]))
        if len(runs.x) < FEWEST_RUNS and self._is_remote(configuration):
            return envelope.emptied()
        return envelope.within(_union([self.boxes, _boxes(runs)])) if len(self.boxes) > 1 else envelope

    def _is_remote(self, configuration: Array) -> bool:
        low, high = self.configurations
        return bool(((low <= high) & (np.maximum(low - configuration, configuration - high) > REMOTE)).any())


def _outline(relatives: list[Relative]) -> Array:
    x = np.vstack([relative.measured.x for relative in relatives])
    x = x[np.lexsort(x.T)]  # so that not even the rounding depends on the order of the rows
    if len(x) <= 2000:
        return x
    extremes = [*np.nan_to_num(x, nan=0.5).argmin(axis=0), *np.nan_to_num(x, nan=0.5).argmax(axis=0)]
    return x.take(np.union1d(extremes, np.linspace(0, len(x) - 1, 2000).astype(int)), axis=0)


def _boxes(measured: Measurements) -> Array:
    """(outputs, 2, d) around the rows that have each output."""
    whole = box(measured.x)
    return np.array([box(measured.x[~gaps]) if gaps.any() else whole for gaps in np.isnan(measured.y).T])


def _union(boxes: list[Array]) -> Array:
    return np.stack([np.min(boxes, axis=0)[:, 0], np.max(boxes, axis=0)[:, 1]], axis=1)
