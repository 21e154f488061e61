"""What separates the cells of a line."""

from collections import Counter

from amiss.reading.cells import NUMBER, TIME, VALUES, WORD, kind_of
from amiss.reading.rows import NO_SEPARATOR, split_line, split_lines

SEPARATORS = ("\t", ";", ",", "|")
_LINES = 20
_LONGEST_LOOK = 1000


def find_separator(first_lines: list[str]) -> str:
    lines = [line for line in first_lines if line.strip() and not line.startswith("#")] or first_lines
    fitting = {mark: _of_usual_width(lines, mark) for mark in SEPARATORS if any(mark in line for line in lines)}
    most = max(map(len, fitting.values()), default=0)
    rows = {mark: sum(1 for _ in split_lines(lines, mark)) for mark in fitting}
    possible = [mark for mark, found in fitting.items() if len(found) >= max(most / 2, rows[mark] / 5)]
    if len(possible) > 1:
        return _sniffed(possible, fitting)
    if possible and possible != [","]:
        return possible[0]
    body = lines[len(lines) // 2 :][:_LINES]
    with_commas = (line for line in lines if len(split_line(line, ",")) > 1)
    are_numbers = _mostly([kind_of(line) == NUMBER for line in body]) and all(kind_of(x) == NUMBER for x in with_commas)
    if are_numbers and any(map(_is_one_cell, lines)):
        return NO_SEPARATOR
    if possible:
        is_spaced = len(_of_usual_width(lines, " ")) >= len(fitting[","]) and _spaces_read_better(body)
        return " " if is_spaced else ","
    return " " if _is_spaced(body) else NO_SEPARATOR


def _of_usual_width(lines: list[str], separator: str) -> list[str]:
    rows = [(lines[at], len(cells)) for at, cells in split_lines(lines, separator) if len(cells) > 1]
    widths = Counter(width for _, width in rows)
    # Commas and spaces within cells come in varying numbers; the others are there only to separate.
    usual = max(widths, key=widths.__getitem__, default=0)
    return [line for line, width in rows if width == usual or (separator not in ", " and widths[width] > len(rows) / 5)]


def _sniffed(possible: list[str], fitting: dict[str, list[str]]) -> str:
    import clevercsv

    likeliest = max(possible, key=lambda mark: len(fitting[mark]))
    sample = "\n".join(line[:_LONGEST_LOOK].replace("\0", "") for line in fitting[likeliest][:_LINES])
    dialect = clevercsv.Detector().detect(sample, delimiters=possible)
    return dialect.delimiter if dialect and dialect.delimiter in possible else likeliest


def _is_one_cell(line: str) -> bool:
    """Such a line shows that 1,5 and 1 500 on the others are single numbers."""
    return "," not in line and (len(line.split()) == 1 or kind_of(line) != NUMBER)


def _spaces_read_better(lines: list[str]) -> bool:
    """A wrong separator turns numbers and times into words: many short ones, or a few that swallow whole rows."""
    by_spaces, by_commas = (_words(lines, separator) for separator in " ,")
    return len(by_spaces) < len(by_commas) and _letters_and_digits(by_spaces) < _letters_and_digits(by_commas)


def _words(lines: list[str], separator: str) -> list[str]:
    return [cell for line in lines for cell in split_line(line[:_LONGEST_LOOK], separator) if kind_of(cell) == WORD]


def _letters_and_digits(words: list[str]) -> int:
    return sum(map(str.isalnum, "".join(words)))


def _is_spaced(body: list[str]) -> bool:
    """And not one column of sentences, or of dates with their times."""
    rows = [split_line(line[:_LONGEST_LOOK], " ") for line in body if kind_of(line) != TIME]
    with_values = [row for row in rows if len(row) > 1 and any(kind_of(cell) in VALUES for cell in row)]
    return min(len(with_values), len(_of_usual_width(body, " "))) > len(body) / 2


def _mostly(truths: list[bool]) -> bool:
    return sum(truths) > len(truths) / 2
