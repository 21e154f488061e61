"""Column names: tidied, made distinct, and matched with those that a model or a user gives."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from amiss.errors import AmissError, quoted
from amiss.reading.table import Learned, Table, default_names


def folded(name: str) -> str:
    """Without what does not tell names apart: letter case, padding, and an underscore for a space."""
    return " ".join(unicodedata.normalize("NFKC", name).replace("_", " ").split()).casefold()


def words(name: str) -> list[str]:
    """`OrderID`, `order_id` and `Order Id` are all ["order", "id"]."""
    return re.findall(r"[^\W\d_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def distinct(names: Iterable[str]) -> list[str]:
    """A blank name becomes x0, x1, ... by its position, and the second `a` becomes `a_2`."""
    given = [" ".join(name.split()) for name in names]
    given = [f"({name})" if re.fullmatch(r"\^.*\$", name) else name for name in given]  # a pattern, to polars
    taken, copies = set(given), dict[str, int]()
    for position, name in enumerate(given):
        if not name or name in copies:
            stem = given[position] = name or f"x{position}"
            while given[position] in taken:
                copies[stem] = copies.get(stem, 1) + 1
                given[position] = f"{stem}_{copies[stem]}"
            taken.add(given[position])
        copies.setdefault(name, 1)
    return given


def are_default(names: Sequence[str]) -> bool:
    return list(names) == default_names(len(names))


def as_learned(names: list[str], learned: Learned) -> list[str]:
    """The model's own name for each column. Where either side has no names, columns match by position."""
    known = list(learned.forms)
    if are_default(names) and not are_default(known):
        return next((layout for layout in (known, learned.needed) if len(layout) == len(names)), names)
    if are_default(known) and len(known) == len(names) and not set(map(folded, names)) & set(known):
        return known
    present = set(names)
    absent = {folded(name): name for name in known if name not in present}
    return [name if name in learned.forms else absent.pop(folded(name), name) for name in names]


def require_columns(table: Table, needed: Iterable[str]) -> None:
    present = set(table.names) - table.absent.keys()
    if absent := [name for name in needed if name not in present]:
        if absent[0] in table.absent:
            where = table.absent[absent[0]]
            raise AmissError(f"{where} lacks {quoted(absent)}. Give each the same columns, or --ignore the others.")
        raise AmissError(f"{table.name} lacks {quoted(absent)}. Give every column that the model was fitted on.")
