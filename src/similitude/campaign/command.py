"""An external program as a simulation."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from difflib import get_close_matches
from typing import IO, Any

from similitude.errors import SettingError

PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
TAIL = 1 << 20  # bytes read from the end of a program's output, however much it logs
WATCHER = "import os, sys; sys.stdin.read(); os.killpg(os.getpid(), 9)"

_running: dict[int, "Command"] = {}  # by the process that leads each run


class RunFailed(Exception):
    """A run that gave no result. The message is recorded as the reason."""


@dataclass(frozen=True)
class Command:
    """A program and its arguments, run without a shell.

    `{name}` in an argument stands for that input's value, and standard input holds all the inputs as a JSON object.
    The program prints its results as `name = value` lines, or as a JSON object on one line.
    """

    arguments: Sequence[str]

    def __post_init__(self) -> None:
        if isinstance(self.arguments, str) or not self.arguments:
            raise SettingError("Give the command as a list of the program and its arguments.")

    def check(self, names: Sequence[str]) -> None:
        """Catch a mistyped program or placeholder before it is recorded as a run that failed."""
        program, *arguments = map(str, self.arguments)
        if not shutil.which(program):
            raise SettingError(f"There is no program {program!r}. Check its path, and give each argument separately.")
        for word in PLACEHOLDER.findall("\n".join(arguments)):
            if word not in names and (close := get_close_matches(word.casefold(), names, n=1)):
                raise SettingError(f"The command has {{{word}}}, which is not an input. Did you mean {{{close[0]}}}?")

    def __call__(self, setting: Mapping[str, Any], timeout: float | None = None) -> dict[str, Any]:
        program, *arguments = map(str, self.arguments)
        setting = {name: _plain(value) for name, value in setting.items()}
        filled = [PLACEHOLDER.sub(lambda found: str(setting.get(found[1], found[0])), word) for word in arguments]
        # Files, unlike pipes, neither fill memory nor stay open in a child that outlives the program.
        with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            given.write(json.dumps(setting).encode() + b"\n")
            given.seek(0)
            with self._started([program, *filled], given, out, err) as process:
                try:
                    status = process.wait(timeout)
                except subprocess.TimeoutExpired:
                    raise RunFailed(f"timed out after {timeout:g} s") from None
            if status:
                raise RunFailed(": ".join([f"exit status {status}", *_tail(err)[-1:]]))
            return _results(_tail(out))

    def end(self) -> None:
        """End its runs in this process. Each has a process group of its own, which Ctrl-C does not reach."""
        for leader, command in list(_running.items()):
            if command is self:
                _end(leader)

    @contextmanager
    def _started(
        self, arguments: list[str], given: IO[bytes], out: IO[bytes], err: IO[bytes]
    ) -> Iterator["subprocess.Popen[bytes]"]:
        with (
            _watched_group() as group,
            subprocess.Popen(arguments, stdin=given, stdout=out, stderr=err, process_group=group) as process,
        ):
            _running[leader := group or process.pid] = self
            try:
                yield process
            finally:
                _end(leader)
                process.kill()  # it may have left the group
                del _running[leader]


def _plain(value: Any) -> Any:
    """A program that reads a count refuses 32.0, and one that reads a real number takes 32."""
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 1e15 else value


@contextmanager
def _watched_group() -> Iterator[int | None]:
    """A process group that ends when this process does, however that comes about.

    Otherwise a killed loop's program would run on unrecorded, beside its own repeat once the loop resumed. The group's
    leader reads from a pipe that only this process holds open, and ends the group when the pipe closes.
    """
    if sys.platform == "win32":
        yield None
        return
    with subprocess.Popen(
        [sys.executable, "-I", "-S", "-c", WATCHER], stdin=subprocess.PIPE, process_group=0
    ) as leader:
        yield leader.pid


def _end(leader: int) -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/T", "/F", "/PID", str(leader)], capture_output=True, check=False)
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, signal.SIGKILL)


def _tail(stream: IO[bytes]) -> list[str]:
    stream.seek(max(stream.seek(0, os.SEEK_END) - TAIL, 0))
    return stream.read().decode(errors="replace").strip().splitlines()


def _results(lines: list[str]) -> dict[str, Any]:
    """A solver may print a value at every iteration, so the last one counts."""
    found: dict[str, Any] = {}
    for line in lines:
        if line.lstrip().startswith("{"):
            with suppress(ValueError):
                found |= json.loads(line)
        elif "=" in line:
            name, _, value = line.rpartition("=")
            found[name.strip()] = value.strip()
    return found
