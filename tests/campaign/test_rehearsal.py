import joblib
import numpy as np
import pandas as pd
import pytest

from similitude import Family, SimilitudeError
from similitude.campaign import Rehearsal, Space, rehearse
from similitude.campaign.rehearsal import Trial

ROLES = {"inputs": ["x", "z"], "outputs": ["y"], "process": "process"}


@pytest.fixture(scope="module")
def rehearsal(family):
    return rehearse(family, 8)


def test_the_error_with_no_runs_is_that_of_the_family_without_the_process(rehearsal, family, existing):
    rows = existing[existing["process"] == "c"]
    errors = family.without("c").migrate().predict(rows)["y"] - rows["y"]
    assert rehearsal.errors("y", 0.5).loc[0, "c"] == pytest.approx(np.sqrt((errors**2).mean()) / 0.5)


def test_migration_saves_runs_among_relatives(either_family):
    rehearsal = rehearse(either_family, 6)
    assert (rehearsal.errors("y").loc[4] < rehearsal.errors("y", migrated=False).loc[4]).all()


def test_the_range_holds_the_need_of_a_further_process(rehearsal, family, measure, points):
    need = rehearsal.runs_needed("3 %")["y"]
    model, truth = family.migrate(measure(family.migrate().suggest(need.high))), measure(points(200))
    assert need.low <= need.likely <= need.high
    assert np.sqrt(np.mean((model.predict(truth)["y"] / truth["y"] - 1) ** 2)) < 0.03
    assert str(rehearsal.runs_needed(1e-9)["y"]) == "more than 8 runs"
    assert str(rehearsal.runs_needed(1e3)["y"]) == "about 0 runs"


def test_a_dask_cluster_gives_the_same_results(rehearsal, family, dask_client):
    seen = []
    with joblib.parallel_config(backend="dask", client=dask_client):
        spread = rehearse(family, 8, progress=lambda *counts: seen.append(counts))
    assert sum(dask_client.run(lambda dask_worker: dask_worker.state.executed_count).values()) > 0
    assert seen[-1] == (6, 6)
    for here, there in zip(rehearsal.trials, spread.trials, strict=True):
        np.testing.assert_array_equal(here.errors, there.errors)


def test_row_order_changes_nothing(rehearsal, existing):
    shuffled = rehearse(Family.fit(existing.sample(frac=1, random_state=1), **ROLES), 8)
    pd.testing.assert_frame_equal(shuffled.errors("y"), rehearsal.errors("y"))


def test_one_relative_is_rehearsed_alone(existing):
    rehearsal = rehearse(Family.fit(existing[existing["process"] == "a"], **ROLES), 11)
    assert "one existing process" in rehearsal.notes[0]
    assert rehearsal.runs_needed("5 %", migrated=False)["y"].likely <= 11
    with pytest.raises(SimilitudeError, match="takes two processes"):
        rehearsal.runs_needed("5 %")


def test_processes_that_cannot_play_are_named(existing):
    table = existing[(existing["process"] != "a") | (existing["x"] < 0.3)]
    family = Family.fit(table, **ROLES)
    rehearsal = rehearse(family, 2, Space(ranges={"x": (0.4, 1)}))
    assert list(rehearsal.errors("y").columns) == ["b", "c"]
    assert rehearsal.notes[0].startswith("a did not play")
    with pytest.raises(SimilitudeError, match="nothing to rehearse"):
        rehearse(family, 2, Space(limits=["x > 5"]))


def test_one_process_migrates_from_a_function(existing, measure):
    table = existing[existing["process"] == "b"]
    family = Family.fit(table, inputs=["x", "z"], outputs=["y"], base=measure)
    rehearsal = rehearse(family, 3)
    assert (rehearsal.migrated, rehearsal.notes) == (True, ())
    assert rehearsal.errors("y").loc[3].item() < rehearsal.errors("y", migrated=False).loc[3].item()


def test_the_range_does_not_start_where_the_error_is_unbounded(family):
    errors = np.array([0.3, 0.1, 0.001, 0.001])[:, None, None] * np.ones((2, 1))
    resting = errors * [[[1], [1]], [[1], [1]], [[0], [1]], [[0], [1]]]
    trials = [Trial(name, True, (0, 1, 2, 3), np.ones((2, 1)), errors) for name in "ab"]
    trials.append(Trial("c", True, (0, 1, 2, 3), np.array([[0.0], [1.0]]), resting))
    assert str(Rehearsal(family.schema, tuple(trials), ()).runs_needed("2 %")["y"]) == "about 2 runs"
