"""Whole processes as pieces of work."""

import os
import subprocess
import sys
from functools import partial


def run_module(*arguments):
    # An installed package has its bytecode, so ours must be allowed to keep it too.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    ran = subprocess.run([sys.executable, "-m", *arguments], env=environment, **streams)
    if ran.returncode:
        raise (ModuleNotFoundError if "No module named" in ran.stderr else ChildProcessError)(ran.stderr)


def command(*arguments):
    return partial(run_module, "amiss", *map(str, arguments))


def script(method, file, out, *dropped):
    return partial(run_module, "benchmarks.pandas_and_pyod", method, str(file), str(out), *dropped)
