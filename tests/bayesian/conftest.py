import numpy as np
import pandas as pd
import pytest

from similitude import Family


def curve(points, size):
    a, b = points["a"], points["b"]
    return 3 + size * np.sin(4 * a) * (1 + 0.3 * b) / 3 + 0.4 * size**0.5 * b**2 + a


class Rigs:
    """Processes of one made-up family, told apart by their size."""

    @staticmethod
    def points(count, seed=0):
        return pd.DataFrame(np.random.default_rng(seed).random((count, 2)), columns=["a", "b"])

    def rows(self, size, count, seed=0, noise=0.0):
        points = self.points(count, seed)
        scatter = noise * np.random.default_rng(seed + 100).standard_normal(count)
        return points.assign(y=curve(points, size) + scatter)

    def existing(self, count=50, noise=0.0):
        parts = [
            self.rows(size, count, k + 10, noise).assign(rig=f"r{k}", size=size) for k, size in enumerate((1, 1.6, 2.5))
        ]
        return pd.concat(parts, ignore_index=True)

    @staticmethod
    def fit(existing, **settings):
        return Family.fit(existing, **{"inputs": ["a", "b"], "outputs": ["y"], "process": "rig"} | settings)

    def judge(self, model, truth=None):
        """The error over the truth's spread, and the share of the truth inside the intervals."""
        truth = self.rows(2.0, 300, 99) if truth is None else truth
        found = model.predict(truth)
        inside = (found["y_lower"] <= truth["y"]) & (truth["y"] <= found["y_upper"])
        return np.sqrt(((found["y"] - truth["y"]) ** 2).mean()) / truth["y"].std(), inside.mean()


@pytest.fixture(scope="session")
def rigs():
    return Rigs()


@pytest.fixture(scope="session")
def family(rigs):
    return rigs.fit(rigs.existing())
