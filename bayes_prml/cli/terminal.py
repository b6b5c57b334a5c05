"""Output, progress and the ways in which a command ends. No text here is ever read as markup."""

import io
import os
import re
import signal
import sys
import tempfile
import time
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import typer

BAD_INPUT, FAULT, INTERRUPTED, CLOSED_PIPE = 2, 70, 130, 141
CHECK_CODES = {"passed": 0, "failed": 1, "inconclusive": 3}
#: Where standard error is a file or a pipe, one line of progress is written this often at most.
LOG_INTERVAL_SECONDS = 5.0

# A name from a user's file must not move the cursor or recolour the terminal.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def _plain(text: str) -> str:
    return _CONTROL.sub("?", text)


def say(text: str) -> None:
    """Write a result to standard output."""
    print(_plain(text), flush=True)


def tell(text: str) -> None:
    """Write a notice, a warning or an error to standard error."""
    print(_plain(text), file=sys.stderr, flush=True)


@contextmanager
def saying_whole() -> Iterator[BinaryIO]:
    """Yield a temporary file, whose bytes go to standard output, whatever the locale, if the block succeeds."""
    with tempfile.TemporaryFile() as draft:
        try:
            yield draft
            draft.seek(0)
        except OSError as error:
            error.filename = error.filename or f"Cannot keep the output in {tempfile.gettempdir()} (TMPDIR)"
            raise
        while unwritten := memoryview(draft.read(2**20)):
            while unwritten:  # An unbuffered stream may take only a part; each turn takes some or raises.
                unwritten = unwritten[sys.stdout.buffer.write(unwritten) :]
    sys.stdout.buffer.flush()


@contextmanager
def command() -> Iterator[None]:
    """Turn whatever ends a command into one message and an exit code."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: tell(f"Warning: {message}")
            yield
    except KeyboardInterrupt:
        tell("Interrupted.")
        raise typer.Exit(INTERRUPTED) from None
    except BrokenPipeError:
        _abandon_output()
        raise typer.Exit(CLOSED_PIPE) from None
    except Exception as error:
        raise typer.Exit(_explain(error)) from None


def _explain(error: Exception) -> int:
    from bayes_prml.errors import InputError, in_shell_terms

    if isinstance(error, InputError):
        tell(f"Error: {in_shell_terms(error)}")
    elif isinstance(error, MemoryError):
        tell("Error: Out of memory. Use fewer rows or columns, or lower --jobs.")
    elif isinstance(error, OSError):
        _abandon_output()
        tell(f"Error: {error.filename or 'Cannot write the output'}: {error.strerror or error}.")
    else:
        # Python's own exit code for this is 1, which here would mean a failed check.
        traceback.print_exception(error)
        tell("This is a fault in bayes-prml. Please report it with the lines above.")
        return FAULT
    for note in getattr(error, "__notes__", ()):  # A traceback shows them by itself.
        tell(note)
    return BAD_INPUT


def _abandon_output() -> None:
    """Python flushes standard output again on exit, and would complain a second time."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@contextmanager
def working() -> Iterator[None]:
    """Show progress on standard error, and make sure that Ctrl-C ends the block.

    The sampler and the compiler can swallow a KeyboardInterrupt or turn it into another error. So the signal
    is remembered, and raised again at the next report of progress; one always comes before files are written.
    """
    from bayes_prml.core.progress import watching

    interrupted = False

    def interrupt(*_: Any) -> None:
        nonlocal interrupted
        interrupted = True
        raise KeyboardInterrupt

    def listen(status: str) -> None:
        if interrupted:
            raise KeyboardInterrupt
        show(_plain(status))

    def complain(ignored: Any) -> None:
        if not interrupted:
            usual_hook(ignored)

    usual_handler, usual_hook = signal.signal(signal.SIGINT, interrupt), sys.unraisablehook
    sys.unraisablehook = complain
    try:
        with _spinner() if sys.stderr.isatty() else _log() as show, watching(listen):
            yield
    except Exception:
        if interrupted:
            raise KeyboardInterrupt from None
        raise
    finally:
        signal.signal(signal.SIGINT, usual_handler)
        sys.unraisablehook = usual_hook


@contextmanager
def _spinner() -> Iterator[Callable[[str], None]]:
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn
    from rich.table import Column

    status = TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=True, ratio=1))
    console = Console(stderr=True, markup=False, emoji=False, highlight=False)
    columns = SpinnerColumn("line"), TimeElapsedColumn(), status
    with Progress(*columns, console=console, transient=True, expand=True, redirect_stdout=False) as progress:
        task = progress.add_task("Starting", total=None)
        yield lambda text: progress.update(task, description=text)


@contextmanager
def _log() -> Iterator[Callable[[str], None]]:
    start = last = time.monotonic()

    def show(status: str) -> None:
        nonlocal last
        if (now := time.monotonic()) - last >= LOG_INTERVAL_SECONDS:
            last = now
            tell(f"[{now - start:.0f} s] {status}")

    yield show
