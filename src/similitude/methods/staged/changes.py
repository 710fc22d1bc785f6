"""What "the least change from the identity" means: the ways in which Eq. 7's coefficients may move, and how far."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from similitude.arrays import Array, Indices
from similitude.methods.staged.amendment import Amendment
from similitude.methods.staged.options import Options

# The usual size of each change, in spreads of the base model or in ranges of an input.
OFFSET = 0.4
GAIN = 0.2
LEAN = 0.6
TILT = 0.3
LEVEL_TILT = 0.3  # between the levels of a category
BLIND_TILT = 1.5  # along an input that the existing processes never varied
SHIFT = 0.04
STRETCH = 0.07
LOCAL = 0.2  # a region's change, as a share of the overall one


class Kind(IntEnum):
    """The changes of one kind share a ridge, which the runs adjust."""

    OFFSET = 0
    GAIN = 1
    LEAN = 2
    SHAPE = 3
    TILT = 4
    SHIFT = 5
    LOCAL_OFFSET = 6
    LOCAL_GAIN = 7
    LOCAL_SHIFT = 8
    LOCAL_LEAN = 9
    NOISE = 10
    BASE_ERROR = 11


IS_LOCAL = np.array([kind.name.startswith("LOCAL") for kind in Kind])


@dataclass(frozen=True, eq=False)
class Changes:
    steps: Array  # (r, q) each row moves the coefficients by a usual amount
    kinds: Indices  # (r,)

    @classmethod
    def of(cls, blocks: list[tuple[Kind, Array]]) -> "Changes":
        steps = np.vstack([block for _, block in blocks])
        kinds = np.repeat([kind for kind, _ in blocks], [len(block) for _, block in blocks])
        return cls(steps[steps.any(axis=1)], kinds[steps.any(axis=1)])


def allowed(amendment: Amendment, options: Options) -> tuple[Changes, Changes]:
    """The overall changes, and those of one region."""
    base, old = amendment.base, amendment.old
    unit = amendment.unpack(np.eye(len(amendment.identity)))
    offset, gains, tilt, stretch, shift = (part.T for part in unit)
    gain = base.shares[None] @ gains
    ratio = (gain + offset * old.centre / old.spread) * (not old.logarithmic)  # about the output's zero
    movable = np.append(~base.categorical, np.full(len(base.configuration), options.shift_configuration))[:, None]
    moves = np.vstack([SHIFT * shift * movable, STRETCH * stretch * movable])

    curves = amendment.unpack(amendment.survey.slopes).gains
    shapes = (gains - curves.mean(axis=0)[:, None] * offset) / np.maximum(curves.std(axis=0), 1e-9)[:, None]
    lean = LEAN * options.lean / np.sqrt(len(gains))
    leans, reshapes = lean * (gains - gain), lean * (shapes - base.shares @ shapes)

    tilts = np.where(base.categorical, LEVEL_TILT, TILT / np.sqrt(len(tilt)))
    tilts = np.where(np.ptp(base.covered, axis=0) > 0, tilts, BLIND_TILT) * options.tilt
    overall = [
        (Kind.OFFSET, OFFSET * offset),
        (Kind.GAIN, GAIN * np.vstack([gain, ratio])),
        (Kind.LEAN, leans),
        (Kind.SHAPE, reshapes),
        (Kind.TILT, tilts[:, None] * tilt),
        (Kind.SHIFT, moves),
    ]
    local = [
        (Kind.LOCAL_OFFSET, LOCAL * OFFSET * offset),
        (Kind.LOCAL_GAIN, LOCAL * GAIN * gain),
        (Kind.LOCAL_SHIFT, LOCAL * moves),
        (Kind.LOCAL_LEAN, LOCAL * reshapes),
    ]
    return Changes.of(overall), Changes.of(local)
