import numpy as np
import pytest

from similitude import SimilitudeError
from similitude.methods.staged import centres, centres_for_budget
from similitude.methods.staged.planning import FollowUp
from similitude.methods.staged.regions import Regions


@pytest.mark.parametrize(("squash", "rows"), [(1.25, [20, 33, 16]), (1.5, [20, 33, 22])])
def test_chius_example(shared, squash, rows):
    trips = np.loadtxt(shared / "reference" / "chiu_trip.csv", delimiter=",")
    assert centres(trips, 0.5, squash).tolist() == rows


def test_one_centre_in_each_cloud_largest_first_in_any_units():
    clouds = np.repeat([0, 1, 2], [30, 50, 40])
    points = np.array([[0, 0], [5, 0], [0, 5]])[clouds] + np.random.default_rng(0).normal(0, 0.2, (120, 2))
    assert clouds[centres(points)].tolist() == [1, 2, 0]
    assert centres(points * [1e6, 1e-3] + 7).tolist() == centres(points).tolist()


def test_a_radius_for_each_column():
    grid = np.array([(a, b) for a in np.linspace(0, 1, 21) for b in np.linspace(0, 1, 21)])
    found = grid[centres(grid, [0.2, 50])]
    assert len(set(found[:, 0])) > 3
    assert np.ptp(found[:, 1]) < 0.3


@pytest.mark.parametrize("budget", [1, 2, 7, 20, 60])
def test_the_budget_is_met(budget):
    assert len(set(centres_for_budget(np.random.default_rng(1).random((60, 3)), budget))) == budget


@pytest.mark.parametrize(
    "call",
    [
        lambda: centres([[0, np.nan]]),
        lambda: centres([[0, 1]], radius=0),
        lambda: centres([[0, 1]], radius=[1, 1, 1]),
        lambda: centres_for_budget([[0], [0], [1]], 3),
    ],
)
def test_bad_input(call):
    with pytest.raises(SimilitudeError):
        call()


@pytest.mark.parametrize("count", [1, 7, 24])
def test_regions_are_equal_parts_of_the_whole(count):
    regions = Regions.dividing(np.zeros(3), np.ones(3), np.array([1, 0.5, 0.8]), count)
    points = np.random.default_rng(0).random((200, 3))
    assert (regions.high - regions.low).prod(axis=1) == pytest.approx(np.full(count, 1 / count))
    held = regions.holding(points)
    assert ((regions.low[held] <= points) & (points <= regions.high[held])).all()
    assert regions.membership(np.vstack([points, [1e3, 0, 0]])).sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize(("edges", "side"), [([1, 0, 0], 0), ([0, 0, 1], 1)])
def test_follow_up_runs_are_drawn_to_edge_points_but_never_repeat_them(edges, side):
    line = np.repeat(np.linspace(0, 1, 97)[:, None], 2, axis=1)
    regions = Regions.dividing(np.zeros(1), np.ones(1), np.ones(1), 12)
    scores = FollowUp(line, line, line[[0, 48, 96]], np.array(edges), regions, 1).scores()
    assert round(line[scores.argmax(), 0]) == side
    assert scores[[0, 48, 96]] == pytest.approx(0, abs=1e-9)
