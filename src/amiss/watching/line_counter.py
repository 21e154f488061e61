from collections.abc import Callable
from typing import NamedTuple

from amiss.reading.formats.first_lines import require_lines
from amiss.runtime.saveable import saved

LONGEST_LINE = 1 << 20
CHUNK_BYTES = 8 << 20

Notify = Callable[[str], None]


class Lines(NamedTuple):
    data: bytes
    """Whole lines; none while nothing has arrived."""
    first: int
    """The number of the first, from 1."""


@saved("line-counter")
class LineCounter:
    """Cuts arriving bytes at the last line end, and refuses to wait for ever on one line."""

    line: int = 1
    skipping: bool = False

    def take(self, data: bytes, at_end: bool, notify: Notify) -> tuple[Lines, int]:
        """The whole lines at the start of `data`, and how many of its bytes are done with."""
        if self.line == 1 and not self.skipping:
            if data.startswith(b"\0\0"):
                # A writer that does not append leaves a hole of zeros when its file is truncated.
                return Lines(b"", 1), len(data) - len(data.lstrip(b"\0"))
            require_lines(data)
        first_end = data.find(b"\n")
        if self.skipping or (len(data) if first_end < 0 else first_end) > LONGEST_LINE:
            if not self.skipping:
                notify(f"line {self.line} is longer than {LONGEST_LINE >> 20} MB; skipped")
            self.skipping = first_end < 0
            self.line += not self.skipping
            return Lines(b"", self.line), len(data) if self.skipping else first_end + 1
        used = 0
        while (end := data.rfind(b"\n", used, used + LONGEST_LINE + 1)) >= 0:
            used = end + 1
        whole = data[:used]
        if at_end and 0 < len(data) - used <= LONGEST_LINE:
            whole, used = data + b"\n", len(data)
        lines = Lines(whole, self.line)
        self.line += whole.count(b"\n")
        return lines, used
