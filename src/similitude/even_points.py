"""Points spread evenly through the unit box, without randomness."""

import numpy as np

from similitude.arrays import Array


def even_points(count: int, dimensions: int) -> Array:
    """(count, dimensions) Roberts' additive low-discrepancy sequence, stretched to reach the faces."""
    ratio = 2.0
    for _ in range(40):  # converges on the root of r^(d+1) = r + 1
        ratio = (1 + ratio) ** (1 / (dimensions + 1))
    points = (0.5 + np.arange(count)[:, None] / ratio ** np.arange(1, dimensions + 1)) % 1
    return np.clip(1.04 * points - 0.02, 0, 1)
