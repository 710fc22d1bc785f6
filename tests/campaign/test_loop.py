import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from math import sin
from multiprocessing import get_context

import numpy as np
import pytest

from similitude import Family, SimilitudeError, Study
from similitude.campaign import Command, Space, loop
from similitude.campaign.command import RunFailed
from similitude.campaign.studies import Sheets

posix = pytest.mark.skipif(os.name != "posix", reason="uses signals")
SOLVER = """
import fcntl, math, os, signal, sys, time
x, z = map(float, sys.argv[1:])
if os.path.exists("fuse") and os.path.exists("log") and len(open("log").readlines()) == 4:
    os.rename("fuse", "blown")
    fcntl.flock(held := open("blown"), fcntl.LOCK_EX)
    os.kill(os.getppid(), signal.SIGKILL)
    time.sleep(60)  # it must not outlive the loop, and go on to log a run that nobody records
print(x, z, file=open("log", "a"))
print("iteration 1: y = 0")
print("y =", 3 + 1.5 * math.sin(2.5 * x + 0.15) + z * (1 + 0.3 * x))
"""


def solver():
    """A closure, which Dask sends whole, since its workers cannot import this file."""
    return lambda run: {"y": 3 + 1.5 * sin(2.5 * run["x"] + 0.15) + run["z"] * (1 + 0.3 * run["x"])}


def entries(path):
    return json.loads(path.read_text())["runs"]


def wait_for_release(lock):
    import fcntl

    with lock.open() as free:
        fcntl.flock(free, fcntl.LOCK_EX)


def python(code, *arguments):
    return Command([sys.executable, "-S", "-c", code, *arguments])


def test_the_loop_ends_verified_and_within_tolerance(either_family, tmp_path, measure, points):
    outcome = loop(either_family, solver(), "1 %", budget=50, journal=tmp_path / "j.json", batch=3)
    truth = measure(points(200))
    assert outcome.verified
    assert outcome.verification.model == outcome.model.hash
    assert ((outcome.model.predict(truth)["y"] / truth["y"] - 1) ** 2).mean() ** 0.5 < 0.01
    assert len(entries(tmp_path / "j.json")) == outcome.spent > len(outcome.model.runs)


def test_a_failed_verification_is_learned_from(family, tmp_path):
    def drifting(run):
        checking = entries(tmp_path / "j.json")[-1]["purpose"] == "verify"
        return solver()(run)["y"] + (2 if checking else 0)

    purposes = []
    note = lambda *_: purposes.append(entries(tmp_path / "j.json")[-1]["purpose"])  # noqa: E731
    outcome = loop(family, drifting, "5 %", budget=15, journal=tmp_path / "j.json", batch=2, observer=note)
    assert (outcome.ending, outcome.spent) == ("budget", 15)
    assert purposes[purposes.index("verify") + 5] == "fit"
    assert len(outcome.model.runs) > purposes.index("verify") + 5


def test_an_interrupted_loop_resumes_as_if_unbroken(family, tmp_path):
    calls = []

    def interrupted(run):
        calls.append(run)
        if len(calls) == 5:
            raise KeyboardInterrupt
        return solver()(run)

    options = {"budget": 8, "batch": 3}
    whole = loop(family, solver(), 1e-6, journal=tmp_path / "whole.json", **options)
    with pytest.raises(KeyboardInterrupt):
        loop(family, interrupted, 1e-6, journal=tmp_path / "j.json", **options)
    assert [entry["status"] for entry in entries(tmp_path / "j.json")] == ["done"] * 4 + ["pending"] * 2
    assert loop(family, interrupted, 1e-6, journal=tmp_path / "j.json", **options).model.hash == whole.model.hash
    assert len(calls) == 9


@posix
def test_a_killed_loop_loses_and_repeats_no_finished_run(folder, similitude, monkeypatch):
    monkeypatch.chdir(folder)
    (folder / "solve.py").write_text(SOLVER)
    (folder / "fuse").touch()
    words = ["loop", "--command", f"'{sys.executable}' -S solve.py {{x}} {{z}}", "--budget", "30"]
    assert subprocess.run([sys.executable, "-m", "similitude", *words], capture_output=True).returncode == -9
    wait_for_release(folder / "blown")
    study = Study.open(folder)
    assert len(study.runs) == 4
    assert len(study.pending) >= 1
    status, printed = similitude(*words)
    study, log = Study.open(folder), (folder / "log").read_text().splitlines()
    assert (status, "met and verified" in printed) == (0, True)
    assert len(set(log)) == len(log) == len(study.runs) + len(study.verification)
    assert similitude("verify")[0] == similitude(*words)[0] == 0
    assert (folder / "log").read_text().splitlines() == log


def test_a_second_loop_on_a_journal_is_refused_until_the_first_ends(family, tmp_path):
    def start(budget, observer=None):
        return loop(family, solver(), "2 %", budget=budget, journal=tmp_path / "loop.json", observer=observer)

    def intrude(*_):
        with pytest.raises(SimilitudeError, match="Another loop"):
            start(3)

    assert start(2, intrude).spent == len(entries(tmp_path / "loop.json")) == 2
    assert start(3).spent == 3


@posix
def test_a_second_loop_on_a_study_is_refused(folder):
    words = [sys.executable, "-m", "similitude", "loop", folder, "--command", "true", "--budget", "3"]
    with Sheets(Study.open(folder)).claim():
        second = subprocess.run(words, capture_output=True, text=True)
    assert (second.returncode, "Another loop" in second.stderr) == (2, True)


def test_a_dask_cluster_gives_the_same_model(family, tmp_path, dask_client):
    options = {"budget": 30, "batch": 4}
    here = loop(family, solver(), "2 %", journal=tmp_path / "a.json", **options)
    there = loop(family, solver(), "2 %", journal=tmp_path / "b.json", executor=dask_client.get_executor(), **options)
    assert there.verified
    assert there.model.hash == here.model.hash
    with pytest.raises(SimilitudeError, match="get_executor"):
        loop(family, solver(), "2 %", journal=tmp_path / "c.json", executor=dask_client, **options)


def test_each_result_is_saved_while_others_still_run(family, tmp_path):
    first, saved = threading.Lock(), threading.Event()

    def slow_after_the_first(run):
        assert first.acquire(blocking=False) or saved.wait(20)
        return solver()(run)

    def observe(*_):
        counts.append(sum(entry["status"] == "done" for entry in entries(tmp_path / "j.json")))
        saved.set()

    counts, options = [], {"budget": 3, "batch": 3, "journal": tmp_path / "j.json", "observer": observe}
    with ThreadPoolExecutor(3) as executor:
        loop(family, slow_after_the_first, 1, executor=executor, **options)
    assert counts == [1, 2, 3]


def test_crashes_timeouts_and_empty_answers_are_recorded_as_failed(family, tmp_path):
    release = threading.Event()
    faults = iter([lambda: 1 / 0, lambda: release.wait(20), lambda: {"y": float("nan")}, lambda: sys.exit(3)])
    outcome = loop(family, lambda run: next(faults)(), 1, budget=4, journal=tmp_path / "j.json", timeout=0.5)
    release.set()
    notes = ["ZeroDivisionError: division by zero", "timed out after 0.5 s", "no number for y", "SystemExit: 3"]
    assert list(outcome.failed["note"]) == notes
    assert not outcome.failed.duplicated(["x", "z"]).any()


@posix
def test_a_worker_that_dies_fails_its_run(family, tmp_path):
    killer = python("import os; os.kill(os.getppid(), 9)")
    with ProcessPoolExecutor(1, get_context("spawn")) as executor, pytest.raises(SimilitudeError, match="gave out"):
        loop(family, killer, 1, budget=5, journal=tmp_path / "j.json", executor=executor)
    assert [entry["status"] for entry in entries(tmp_path / "j.json")] == ["failed"]


def test_a_simulation_that_cannot_be_sent_is_not_a_failed_run(family, tmp_path):
    with ProcessPoolExecutor(1, get_context("spawn")) as executor, pytest.raises(SimilitudeError, match="pickled"):
        loop(family, solver(), 1, budget=5, journal=tmp_path / "j.json", executor=executor)
    assert [entry["status"] for entry in entries(tmp_path / "j.json")] == ["pending"]


def test_the_loop_stops_when_all_fails_or_nothing_is_left(family, tmp_path):
    broken = loop(family, lambda run: None, 1, budget=99, journal=tmp_path / "a.json", batch=3)
    assert (broken.ending, broken.spent) == ("failing", 6)
    space = Space(levels={"x": [0, 1], "z": [0]})
    small = loop(family, solver(), 1e-9, budget=99, journal=tmp_path / "b.json", space=space)
    assert (small.ending, small.spent) == ("exhausted", 2)


def test_a_file_that_is_not_this_campaigns_journal_is_left_alone(family, tmp_path):
    loop(family, solver(), 1, budget=1, journal=(path := tmp_path / "j.json"))
    for text in (path.read_text().replace('"z"', '"w"'), "x,y\n1,2\n"):
        path.write_text(text)
        with pytest.raises(SimilitudeError, match="Name a new file"):
            loop(family, solver(), 1, budget=2, journal=path)
        assert path.read_text() == text


def test_a_command_gets_users_text_as_text():
    code = "import json, sys; print(json.dumps({'arguments': sys.argv[1:], 'input': json.load(sys.stdin)}))"
    setting = {"fuel": "a b; echo $HOME {x}", "x": 0.1}
    answer = python(code, "{fuel}", "--x={x}")(setting)
    assert answer == {"arguments": [setting["fuel"], "--x=0.1"], "input": setting}


def test_a_command_that_fails_gives_its_last_words():
    with pytest.raises(RunFailed, match="exit status 1: diverged"):
        python("import sys; print('y = 1'); sys.exit('diverged')")({})


@posix
def test_a_timeout_ends_the_whole_process_tree(tmp_path):
    (lock := tmp_path / "lock").touch()
    child = f"import fcntl, time; f = open({str(lock)!r}, 'w'); fcntl.flock(f, fcntl.LOCK_EX); time.sleep(60)"
    child += "; print('survived', file=f, flush=True)"
    with pytest.raises(RunFailed, match="timed out"):
        python("import subprocess, sys; subprocess.run([sys.executable, '-S', '-c', sys.argv[1]])", child)({}, 2)
    wait_for_release(lock)
    assert not lock.read_text()


@pytest.mark.parametrize(
    ("command", "message"), [(["no-such-solver"], "no program"), ([sys.executable, "{X}"], "Did you mean {x}")]
)
def test_a_mistyped_command_is_refused_before_any_run(family, tmp_path, command, message):
    with pytest.raises(SimilitudeError, match=message):
        loop(family, Command(command), 1, budget=2, journal=tmp_path / "j.json")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("levels", [(False, True), (1, 2), ("007", "1")])
def test_a_simulation_gets_categories_as_the_table_gave_them(existing, tmp_path, levels):
    low, high = levels
    table = existing.assign(
        z=(existing["z"] > 0.5).map({False: low, True: high}).astype("category"), cooled=existing["process"] == "a"
    )
    family = Family.fit(table, inputs=["x", "z"], outputs=["y"], process="process", configuration=["cooled"])
    calls, options = [], {"budget": 4, "batch": 4, "configuration": {"cooled": False}}
    loop(family, lambda run: calls.append(run) or 4.0, "2 %", journal=tmp_path / "j.json", **options)
    assert {(run["z"], run["cooled"]) for run in calls} == {(low, False), (high, False)}


def test_a_program_gets_a_whole_number_without_a_point():
    code = "import json, sys; print('y =', int(sys.argv[1]) + len(range(json.load(sys.stdin)['cells'])))"
    assert python(code, "{cells}")({"cells": 32.0}) == {"y": "64"}


def test_failures_at_the_end_of_a_batch_that_had_results_do_not_stop_the_loop(family, tmp_path):
    answers = iter([4.0, 4.1, 4.2, *[None] * 6, 4.3])
    outcome = loop(family, lambda _: next(answers), 1e-6, budget=10, batch=9, journal=tmp_path / "j.json")
    assert (outcome.ending, outcome.spent) == ("budget", 10)


def test_an_output_that_never_comes_stops_the_loop(existing, tmp_path):
    family = Family.fit(existing.assign(w=existing["y"]), inputs=["x", "z"], outputs=["y", "w"], process="process")
    with pytest.raises(SimilitudeError, match="None of 6 runs gave a number for 'w'"):
        loop(family, solver(), "2 %", budget=12, batch=6, journal=tmp_path / "j.json")


def test_an_executor_that_is_shut_down_is_named(family, tmp_path):
    (executor := ThreadPoolExecutor(1)).shutdown()
    with pytest.raises(SimilitudeError, match="fresh executor"):
        loop(family, solver(), "2 %", budget=2, journal=tmp_path / "j.json", executor=executor)
    assert [entry["status"] for entry in entries(tmp_path / "j.json")] == ["pending"]


@pytest.mark.parametrize("given", [{"journal": None}, {"journal": "."}, {"timeout": "5"}])
def test_a_journal_or_timeout_of_the_wrong_kind_is_named(family, tmp_path, given):
    with pytest.raises(SimilitudeError, match=f"The {next(iter(given))} is"):
        loop(family, print, "2 %", budget=1, **({"journal": tmp_path / "loop.json"} | given))


def test_the_loop_stops_once_a_share_of_zero_leaves_the_error_unbounded(either_family, tmp_path):
    def from_rest(run):
        return max(solver()(run)["y"] - 4.3, 0)

    given = {"budget": 30, "journal": tmp_path / "j.json", "batch": 2}
    outcome = loop(either_family, from_rest, "2 %", **given)
    assert (outcome.ending, outcome.spent <= 10) == ("unbounded", True)
    assert "use '% of full scale'" in str(outcome)
    assert loop(either_family, from_rest, "2 %", **given).spent == outcome.spent
    assert loop(either_family, from_rest, "25 % of full scale", **given).verified


@pytest.mark.parametrize(("lasting", "ending"), [(False, "verified"), (True, "suspects")])
def test_a_suspect_run_is_repeated_once_and_does_not_use_up_the_budget(family, tmp_path, lasting, ending):
    calls = []

    def glitching(run):
        calls.append(run)
        wrong = len(calls) == 3 or (lasting and calls[2:3] == [run])
        return solver()(run)["y"] * (10 if wrong else 1)

    outcome = loop(family, glitching, "1 %", budget=30, journal=tmp_path / "j.json", batch=2)
    assert (outcome.ending, calls.count(calls[2])) == (ending, 2)
    assert outcome.spent < 20


def test_the_loop_gives_up_a_share_of_a_reading_that_changes_sign(either_family, tmp_path):
    def through_zero(run):
        return solver()(run)["y"] - 4.5 + 0.02 * np.sin(1e4 * run["x"])

    given = {"budget": 32, "journal": tmp_path / "j.json", "batch": 4}
    outcome = loop(either_family, through_zero, "2 %", **given)
    assert (outcome.ending, outcome.spent) == ("unbounded", 16)
    assert "use '% of full scale'" in str(outcome)
    assert loop(either_family, through_zero, "10 % of full scale", **given).verified
