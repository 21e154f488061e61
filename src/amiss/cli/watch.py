import signal
import threading
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import amiss
from amiss.cli import flags
from amiss.cli.console import announcing_compilation, notify
from amiss.errors import AmissError
from amiss.options import ACCEPT_AFTER

# Adapting is slow, and a watch can stop only between blocks.
_ADAPTING_CHUNK_BYTES = 1 << 16


@flags.with_options(flags.reading)
def watch(
    keywords: flags.Keywords,
    model_path: Annotated[Path, Option("--model", metavar="M.amiss", help="The saved model.")],
    file: Annotated[str, Argument(metavar="[FILE]", help="CSV or JSON Lines to follow; by default stdin.")] = "-",
    state: Annotated[Path | None, Option(metavar="F", help="A checkpoint, to go on from after a restart.")] = None,
    out: Annotated[Path | None, Option(metavar="F", help="Append the alerts here, not to stdout.")] = None,
    every_row: Annotated[bool, Option("--all", help="Write every row, flagged or not.")] = False,
    follow: Annotated[bool, Option(help="Wait for more at the end of FILE.")] = True,
    false_alarm_rate: Annotated[float | None, Option(metavar="R", help="In place of the model's.")] = None,
    adapt: Annotated[bool, Option("--adapt", help="Let normal follow slow or lasting change.")] = False,
    accept_after: Annotated[int, Option(metavar="ROWS", help="Adapting, accept what lasts so long.")] = ACCEPT_AFTER,
    save_model: Annotated[Path | None, Option(metavar="M.amiss", help="Save the adapted model at the end.")] = None,
) -> None:
    """Judge rows as they arrive, and write alerts as JSON Lines."""
    stopping = threading.Event()
    before = {number: signal.signal(number, lambda *_: stopping.set()) for number in (signal.SIGINT, signal.SIGTERM)}
    from amiss.storage.archive import check_replaceable
    from amiss.storage.outputs import check_outputs, input_files

    if hasattr(signal, "SIGHUP"):  # logrotate sends it, but rotated files are noticed without it
        before[signal.SIGHUP] = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    from amiss.streaming.stream import Stream
    from amiss.watching.checkpoint import Checkpoint, held
    from amiss.watching.feeds import open_feed
    from amiss.watching.line_counter import CHUNK_BYTES
    from amiss.watching.sinks import open_sinks
    from amiss.watching.watcher import Watcher

    try:
        check_outputs([state, out, save_model], input_files(file, model_path))
        if save_model:
            check_replaceable(save_model, "model")
        model = amiss.load(model_path)
        with held(state), announcing_compilation():
            checkpoint = Checkpoint.open(state, model_path)
            stream = Stream(model, adapt, accept_after, false_alarm_rate, checkpoint.stream)
            size = _ADAPTING_CHUNK_BYTES if adapt else CHUNK_BYTES
            own = filter(None, [state, out, save_model])
            feed = open_feed(file, checkpoint.position, notify, size, follow=follow, resumable=bool(state), outputs=own)
            # Rows from a pipe never come again, so there a repeated id would be a new alert.
            sinks = open_sinks(out, checkpoint.sinks if feed.position else {})
            reading = model.read_options(keywords)
            Watcher(model, stream, feed, sinks, reading, checkpoint, state, every_row, notify).run(stopping.is_set)
        if save_model:
            stream.model.save(save_model)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise AmissError(f"Cannot use {error.filename or file!r}: {error.strerror}. Check the path.") from error
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
