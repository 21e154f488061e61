"""The command line. Each command imports the library only when it runs, so help is instant."""

import gc
import os
import sys

import typer

from amiss.cli.commands import drift, evaluate, fit, inspect, scan
from amiss.cli.console import discard, notify, say
from amiss.cli.demo import demo
from amiss.cli.flags import WithReferences
from amiss.cli.watch import watch
from amiss.errors import AmissError
from amiss.version import __version__

app = typer.Typer(rich_markup_mode=None, context_settings={"help_option_names": ["-h", "--help"]})
for command in (demo, scan, fit, watch, drift, evaluate, inspect):
    app.command(cls=WithReferences if command in (scan, drift, evaluate) else None)(command)


@app.callback(invoke_without_command=True)
def overview(
    context: typer.Context, version: bool = typer.Option(False, "--version", help="Show the version.")
) -> None:
    """Find what is unusual in a table or a sensor stream, without labels, and say why."""
    if version or context.invoked_subcommand is None:
        say(f"amiss {__version__}" if version else context.get_help())
        raise typer.Exit


def main(arguments: list[str] | None = None) -> int:
    try:
        return typer.main.get_command(app).main(arguments, "amiss", standalone_mode=False) or 0
    except AmissError as error:
        notify(str(error))
    except typer.TyperException as error:
        notify(f"{error.format_message().rstrip('.')}. See --help.")
    except MemoryError:
        notify("The job does not fit in memory. Give fewer rows or columns.")
    except (typer.Abort, KeyboardInterrupt):
        return 130
    except (BrokenPipeError, SystemExit) as error:
        # A reader that has had enough, such as `head`, is no failure; Typer would exit with 1.
        if isinstance(error, SystemExit) and not isinstance(error.__context__, BrokenPipeError):
            raise
        return 0
    except OSError as error:
        notify(f"Cannot use {error.filename or 'an output'!r}: {error.strerror or error}. Check the path and the disk.")
    finally:
        discard(sys.stdout)
    return 2


def run() -> int:
    """The `amiss` program: `main`, in a process that is ours to set up."""
    # Work is already spread over the cores, so BLAS' own threads would only compete with it.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # polars would keep what it has freed for over a second, which adds to the peak memory of a scan.
    # A parent process that uses polars hands that setting down, so ours goes after whatever is there.
    settings = filter(None, [os.environ.get("_RJEM_MALLOC_CONF"), "dirty_decay_ms:100,muzzy_decay_ms:0"])
    os.environ["_RJEM_MALLOC_CONF"] = ",".join(settings)
    # Imports make many objects and no garbage. Searching them, then and at exit, takes a fifth of a short run.
    gc.set_threshold(200_000)
    status = main()
    gc.freeze()
    return status
