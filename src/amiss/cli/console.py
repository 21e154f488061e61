"""Results go to stdout; notices and progress go to stderr."""

import json
import os
import re
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import Any, TextIO

from amiss.errors import AmissError, TooFewRowsError
from amiss.report.terminal import inspection_text
from amiss.report.words import printable
from amiss.runtime import progress

_QUIET_SECONDS = 0.7


def notify(message: str) -> None:
    # A mistyped command may get a database's address quoted back.
    message = re.sub(r"(:/+[^:/@\s]*:)\S*(?=@)|(password=)[^&\s]*", r"\1\2***", message)
    try:
        print(f"amiss: {printable(message)}", file=sys.stderr, flush=True)
    except OSError:  # there is nowhere left to say so, and the job need not fail for it
        discard(sys.stderr)


def say(text: str) -> None:
    """A reader that has had enough, such as `head`, changes neither the job nor its exit status."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    try:
        print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)
    except OSError as error:
        discard(sys.stdout)
        if not isinstance(error, BrokenPipeError):
            raise AmissError(f"Cannot write the results: {error.strerror}. Send them elsewhere.") from error


def discard(stream: TextIO) -> None:
    """Drop what a stream cannot write, or Python would fail on it again at exit."""
    with suppress(OSError, AttributeError):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def show(summary: dict[str, Any], as_json: bool, as_text: Callable[[dict[str, Any]], str]) -> None:
    if as_json:
        # JSON has no infinity, so what overflowed is null.
        text = json.dumps(json.loads(json.dumps(summary), parse_constant=lambda _: None), indent=1)
    else:
        text = as_text(summary)
    say(text)


@contextmanager
def describing_short_files(as_json: bool) -> Iterator[None]:
    try:
        yield
    except TooFewRowsError as error:
        if error.reading is not None:
            show(error.reading, as_json, inspection_text)
        raise


@contextmanager
def announcing_compilation() -> Iterator[None]:
    from numba.core import event

    class FirstRun(event.Listener):
        said = False

        def on_start(self, _: Any) -> None:
            if not self.said:
                self.said = True
                notify("compiling for this machine; later runs skip this.")

        def on_end(self, _: Any) -> None:
            pass

    with event.install_listener("numba:compile", FirstRun()):
        yield


@contextmanager
def showing_progress() -> Iterator[None]:
    with announcing_compilation(), _bars() if sys.stderr.isatty() else nullcontext():
        yield


@contextmanager
def _bars() -> Iterator[None]:
    """They appear only once the work has taken more than a moment."""
    from rich.console import Console
    from rich.progress import Progress

    bars = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)

    @contextmanager
    def display(description: str, total: int | None) -> Iterator[progress.Advance]:
        task = bars.add_task(description, total=total)
        try:
            yield lambda steps: bars.advance(task, steps)
        finally:
            bars.remove_task(task)

    delay = threading.Timer(_QUIET_SECONDS, bars.start)
    delay.start()
    try:
        with progress.shown_by(display):
            yield
    finally:
        delay.cancel()
        delay.join()
        bars.stop()
