"""Keep two commands from the same work, with a lock that the system frees when its holder dies."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from similitude.errors import DataError


@contextmanager
def alone_on(subject: Path, lock: Path, command: str, *, wait: bool = False) -> Iterator[None]:
    """SQLite's lock is the standard library's portable one. It waits a second at a time, so that Ctrl-C is heard."""
    import sqlite3

    lock.parent.mkdir(parents=True, exist_ok=True)
    lock.touch()
    with closing(sqlite3.connect(lock, timeout=int(wait))) as holder:
        while not holder.in_transaction:
            try:
                holder.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
            except sqlite3.OperationalError as error:
                if not (wait and error.sqlite_errorcode == sqlite3.SQLITE_BUSY):
                    raise DataError(
                        f"Another {command} seems to be running on {subject} ({error}). Let it end first."
                    ) from None
        yield
