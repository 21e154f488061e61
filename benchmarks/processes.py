"""Whole processes as pieces of work."""

import os
import subprocess
import sys


def process(*arguments):
    # An installed package has its bytecode, so ours must be allowed to keep it too.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return lambda: subprocess.run([sys.executable, "-m", *map(str, arguments)], check=True, env=environment, **quiet)


def command(*arguments):
    return process("amiss", *arguments)


def script(method, file, out, *dropped):
    return process("benchmarks.pandas_and_pyod", method, file, out, *dropped)
