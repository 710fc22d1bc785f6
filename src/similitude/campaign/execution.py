"""Run a batch of simulations on any executor, and hand back each result as it arrives."""

import threading
from collections.abc import Callable, Generator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from dataclasses import dataclass
from itertools import islice
from math import isfinite
from typing import Any

from similitude.campaign.command import Command, RunFailed
from similitude.errors import SettingError

Simulation = Callable[[dict[str, Any]], Any]
"""From a run's inputs and configuration to its outputs by name, or to a number if there is one output."""

LONGEST_NOTE = 300


@dataclass(frozen=True)
class Result:
    values: dict[str, float]  # by name; none if the run failed
    note: str = ""


@dataclass(frozen=True)
class Runner:
    simulation: Simulation
    outputs: tuple[str, ...]
    measured: tuple[str, ...]  # inputs that cannot be set, which a run may report
    timeout: float | None

    def run_batch(
        self, settings: Sequence[dict[str, Any]], executor: Executor | None, at_once: int
    ) -> Generator[tuple[int, Result], None, None]:
        """Each run's place and result. A further run starts only when the caller has dealt with a finished one."""
        if executor is None:
            yield from enumerate(map(self.run, settings))
            return
        queue, flying = enumerate(settings), dict[Future[Result], int]()
        fault: BaseException | None = None
        try:
            while True:
                for place, setting in islice(queue, 0 if fault else at_once - len(flying)):
                    try:
                        flying[executor.submit(self.run, setting)] = place
                    except RuntimeError as error:  # it is shut down or broken, but runs in flight may yet finish
                        fault = error
                        break
                if not flying:
                    break
                for future in sorted(wait(flying, return_when=FIRST_COMPLETED).done, key=flying.__getitem__):
                    result, trouble = _outcome(future)
                    place, fault = flying.pop(future), fault or trouble
                    if result:
                        yield place, result
        finally:
            for future in flying:
                future.cancel()
            if flying and isinstance(self.simulation, Command):
                self.simulation.end()
        if fault:
            raise SettingError(
                f"The executor gave out ({_describe(fault)}). The finished runs are saved: start the loop again with "
                "a fresh executor, and a simulation that can be pickled."
            ) from fault

    def run(self, setting: dict[str, Any]) -> Result:
        """Whatever goes wrong in the simulation is a result, so an exception in a future is the executor's."""
        try:
            return self._checked(self._call(dict(setting)))
        except (Exception, SystemExit) as error:
            return Result({}, _describe(error))

    def _call(self, setting: dict[str, Any]) -> Any:
        if isinstance(self.simulation, Command):
            return self.simulation(setting, self.timeout)
        if self.timeout is None:
            return self.simulation(setting)
        # Python cannot end a thread. A late one is left behind, and as a daemon it does not hold up the exit.
        answer: Future[Any] = Future()
        threading.Thread(target=_settle, args=(answer, self.simulation, setting), daemon=True).start()
        if not wait([answer], self.timeout).done:
            raise RunFailed(f"timed out after {self.timeout:g} s")
        return answer.result()

    def _checked(self, answer: Any) -> Result:
        if not hasattr(answer, "keys"):
            if len(self.outputs) > 1:
                raise RunFailed(f"it returned {type(answer).__name__}, not the outputs by name")
            answer = {self.outputs[0]: answer}
        values = {name: value for name in self.outputs if isfinite(value := _number(answer, name))}
        missing = ", ".join(_as_given(answer, name) for name in self.outputs if name not in values)
        if values:
            values |= {name: value for name in self.measured if isfinite(value := _number(answer, name))}
        return Result(values, missing and f"no number for {missing}"[:LONGEST_NOTE])


def _outcome(future: Future[Result]) -> tuple[Result | None, BaseException | None]:
    """The result to record, if any, and the fault that ends the batch, if any."""
    try:
        return future.result(), None
    except Exception as error:
        crashed = Result({}, f"its worker died ({type(error).__name__})")
        if isinstance(error, BrokenExecutor):
            return crashed, error
        # Dask raises KilledWorker for a task that took down several workers in turn, and carries on.
        return (crashed, None) if type(error).__name__ == "KilledWorker" else (None, error)


def _settle(answer: Future[Any], simulation: Simulation, setting: dict[str, Any]) -> None:
    try:
        answer.set_result(simulation(setting))
    except BaseException as error:
        answer.set_exception(error)


def _number(answer: Mapping[str, Any], name: str) -> float:
    try:
        value = answer[name]
        return float(value.item() if hasattr(value, "item") else value)
    except (KeyError, TypeError, ValueError):
        return float("nan")


def _as_given(answer: Mapping[str, Any], name: str) -> str:
    """An output's name, with any text that came in place of its number, such as "12 kPa"."""
    return f"{name} (it gave {text!r})" if isinstance(text := dict(answer).get(name), str) else name


def _describe(error: BaseException) -> str:
    text = str(error) if isinstance(error, RunFailed) else f"{type(error).__name__}: {error}"
    return " ".join(text.split())[:LONGEST_NOTE]
