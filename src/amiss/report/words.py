"""Small pieces of text that the terminal and the page share. Users' text is escaped, and never read as markup."""

import re
from typing import Any

Summary = dict[str, Any]
# Control characters, and the marks that reverse the direction of what follows.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_MOST_NAMES = 4
DIFFERS_THROUGHOUT = (
    "This data differs from its reference throughout. If it is of another source or other conditions, "
    "give a reference that matches it."
)


def printable(text: object) -> str:
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], str(text))


def short(text: object, most: int = 32) -> str:
    text = str(text)
    return text if len(text) <= most else text[: most - 1] + "…"


def some_of(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
    return ", ".join(map(short, names[:_MOST_NAMES])) + more


def counted(number: float, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def percent(share: float) -> str:
    return f"{100 * share:.3g}%"


def when(time: object) -> str:
    return re.sub(r"(?<=\d\d:\d\d):00(?![.\d])", "", str(time).replace("T", " "), count=1)
