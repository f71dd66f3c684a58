"""Running a command: messages, progress and errors on standard error."""

import io
import logging
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from kgtopic import progress
from kgtopic.cli.progress_display import display_for
from kgtopic.errors import KgtopicError
from kgtopic.files import harmless


class _Messages(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._told: dict[object, str] = {}

    def emit(self, record: logging.LogRecord) -> None:
        message = ("warning: " if record.levelno > logging.INFO else "") + record.getMessage()
        # A study that reads the same labels for each epoch says the same things of them.
        if message != self._told.get(record.msg):
            self._told[record.msg] = message
            # Looked up each time, because a progress bar puts its own stream in place.
            sys.stderr.write(f"{harmless(message)}\n")


def run(command: Callable[[], None]) -> int:
    """Run a command and return the exit status. Bad input gives one message and no traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A redirected output on Windows cannot write most of Unicode.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with _reporting():
            command()
    except BrokenPipeError:
        # The reader, such as `head`, has had enough; Python would complain again on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except KgtopicError as error:
        return _fail(str(error))
    except OSError as error:
        return _fail(f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}.")
    except MemoryError:
        return _fail("Out of memory.")
    except KeyboardInterrupt:
        sys.stderr.write("Stopped.\n")
        return 130
    return 0


def _fail(message: str) -> int:
    sys.stderr.write(f"error: {harmless(message)}\n")
    return 1


@contextmanager
def _reporting() -> Iterator[None]:
    logger, handler = logging.getLogger("kgtopic"), _Messages()
    level, is_main = logger.level, threading.current_thread() is threading.main_thread()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    # A polite kill unwinds like Ctrl-C, so that partial files are removed.
    before = signal.signal(signal.SIGTERM, signal.default_int_handler) if is_main else None
    try:
        with progress.shown_by(display_for(sys.stderr)):
            yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
        if before is not None:
            signal.signal(signal.SIGTERM, before)
