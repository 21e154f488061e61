"""Gives each column of text its type, and keeps to it for all later rows."""

from dataclasses import dataclass, field, replace

import polars as pl

from amiss.reading.table import MOST_PROBLEMS, ColumnFormat, Problem, ReadOptions, Table
from amiss.reading.values import kinds, numbers
from amiss.reading.values.kinds import NUMBER, TIME, WORD, are_missing, kind_of, tidy_words
from amiss.reading.values.times import find_order, needs_order, read_times

_SWITCHES = kinds.BOOLEANS | {"1": True, "0": False, "1.0": True, "0.0": False, "yes": True, "no": False}
_ORDER_NAMES = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
_NOUNS = {NUMBER: "a number", TIME: "a time", "boolean": "true or false"}
_LOOK_FOR_MARK = 20_000


@dataclass
class TypeInference:
    options: ReadOptions
    separator: str = ","
    mark: str = ""
    """The decimal mark of the table as a whole, where its numbers prove one."""
    forms: dict[str, ColumnFormat] = field(default_factory=dict)
    most_problems: int | None = MOST_PROBLEMS
    first_values: dict[str, pl.Series] = field(default_factory=dict)
    """Of each column of fractions, for later chunks to be compared with."""

    def typed(self, table: Table) -> Table:
        """A cell that does not fit its column becomes missing, and a problem."""
        table = replace(table, notes=list(table.notes), problems=list(table.problems), stamps={})
        table.content = pl.DataFrame([self._column(cells, table) for cells in table.frame()])
        for cells in table.content:
            if cells.name not in self.first_values and cells.dtype == pl.Float64 and cells.count():
                self.first_values[cells.name] = cells.head(_LOOK_FOR_MARK)
        table.forms = dict(self.forms)
        table.problems.sort(key=lambda problem: problem.line or 0)
        return table

    def expected_type(self, name: str) -> str:
        """Blank where the cells have yet to show it."""
        form = self.forms.get(name) or self.options.learned.forms.get(name)
        return "" if form is None or form.type == "empty" else form.type

    def _learned_style(self, name: str) -> str:
        return self.options.learned.forms.get(name, ColumnFormat("")).style

    def _column(self, cells: pl.Series, table: Table) -> pl.Series:
        expected = self.expected_type(cells.name)
        if cells.dtype == pl.Null or (expected in ("boolean", WORD) and cells.dtype.is_numeric()):
            cells = cells.cast(pl.String)
        if cells.dtype != pl.String:
            return cells
        kind = expected or kinds.type_of_text(cells)
        if kind == TIME and cells.name not in self.forms and kinds.type_of_text(cells) == NUMBER:
            kind = NUMBER  # dates saved as serials or epoch numbers, which the schema turns back
        if kind == "empty":
            return pl.Series(cells.name, dtype=pl.Null).extend_constant(None, len(cells))
        if kind != WORD:
            doubts = Table(table.content, lines=table.lines)
            values, form = self._values(cells, kind, doubts)
            strays = _strays(cells, values)
            are_ids = kind == NUMBER and numbers.are_long_ids(cells, values)
            if expected or (not are_ids and kinds.has_strays_only(values, cells.gather(strays))):
                if values.count():
                    self.forms[cells.name] = form
                table.notes += [note for note in doubts.notes if note not in table.notes]
                table.stamps |= doubts.stamps
                table.problems += doubts.problems + self._stray_problems(cells, strays, kind, table)
                if cells.name in self.options.learned.exact:
                    return numbers.exactly(cells, values)
                return cells.str.strip_chars().set(values.is_null(), None) if are_ids else values
        known = self.forms.get(cells.name) or self.options.learned.forms.get(cells.name) or _form_of_words(cells)
        self.forms[cells.name] = ColumnFormat(WORD, known.style)
        return tidy_words(cells, keep_na=known.style == "codes")

    def _values(self, cells: pl.Series, kind: str, doubts: Table) -> tuple[pl.Series, ColumnFormat]:
        form = self.forms.get(cells.name)
        if kind == NUMBER:
            form = form if form and form.style else self._number_form(cells, doubts)
            values = self._numbers(cells, form.style or self.mark or ".", doubts)
            return values if values.null_count() < len(values) else values.cast(pl.Float64), form
        if kind == TIME:
            form = form or self._time_form(cells, doubts)
            if not form.style and any(map(needs_order, cells.head(1).drop_nulls())):
                form = self._time_form(cells, doubts)
            times = read_times(cells, form.style, form.offset)
            if times.stamps is not None:
                doubts.stamps[cells.name] = times.stamps
            return times.values, replace(form, offset=times.offset)
        switches = cells.str.strip_chars().str.to_lowercase()
        known = _SWITCHES if self.expected_type(cells.name) else kinds.BOOLEANS
        return switches.replace_strict(known, default=None, return_dtype=pl.Boolean), ColumnFormat(kind)

    def _numbers(self, cells: pl.Series, mark: str, doubts: Table) -> pl.Series:
        """Among fractions that never reach a thousand, the other mark may be a decimal mark too."""
        values = numbers.to_numbers(cells, mark)
        if not (lone := numbers.lone_groups(cells, mark)).any():
            return values
        earlier = self.first_values.get(cells.name, pl.Series(dtype=pl.Float64))
        others = pl.concat([earlier, values.filter(~lone).cast(pl.Float64)]).drop_nulls().abs().to_numpy()
        if not len(others) or others.max() >= 1000 or (others == others.round()).all():
            return values
        are_most = lone.sum() > len(others)
        if are_most and self.options.decimal:
            return values
        # The other fractions have three decimals as well, or semicolons show that the commas are decimal ones.
        if (others != others.round(2)).mean() > 1 / 2 or (are_most and (self.separator, mark) == (";", ".")):
            doubts.problems.clear()
            values = numbers.to_numbers(cells, numbers.OTHER_MARK[mark]).zip_with(lone, values.cast(pl.Float64))
        else:
            lone &= values.abs() > 10 * others.max()
        if len(rows := lone.arg_true()):
            more = f", and {len(rows) - 1:,} more likewise" * (len(rows) > 1)
            read = f"{cells[rows[0]]!r} in {cells.name} is read as {values[rows[0]]:g}{more}"
            line = None if doubts.lines is None else int(doubts.lines[rows[0]])
            doubts.problems.append(Problem(f"{read}. Other cells have the decimal mark '{mark}'; use one only.", line))
        return values

    def _number_form(self, cells: pl.Series, doubts: Table) -> ColumnFormat:
        """Its style stays open for as long as no cell has a mark."""
        looked = cells.drop_nulls().gather_every(len(cells) // _LOOK_FOR_MARK + 1).str.strip_chars()
        mark = self.options.decimal or numbers.decimal_mark(looked)
        if not mark and (written := numbers.doubtful_mark(looked)):
            mark = self._likely_mark(looked, written, doubts)
        if mark == ",":
            doubts.notes.append("decimal commas")
        return ColumnFormat(
            NUMBER,
            mark,
            self.forms.get(cells.name, ColumnFormat("")).padded or kinds.is_padded(kinds.sample_cells(cells)),
        )

    def _likely_mark(self, cells: pl.Series, written: str, doubts: Table) -> str:
        known = self.mark or ("." if (self.separator, written) == (",", ".") else self._learned_style(cells.name))
        if known in numbers.OTHER_MARK or self.separator == ",":
            return known if known in numbers.OTHER_MARK else "."
        mark = written if written == "." or self.separator == ";" else "."
        if thousands := numbers.groups_thousands(cells, written):
            mark = numbers.OTHER_MARK[written]
        if (written == ",") != thousands:
            cell = cells.filter(cells.str.contains(written, literal=True))[0]
            read = numbers.to_numbers(pl.Series([cell]), mark)[0]
            message = f"{cell!r} in {cells.name} is read as {read}. If it is not, give --decimal "
            doubts.problems.append(Problem(f"{message}'{numbers.OTHER_MARK[mark]}'."))
        return mark

    def _time_form(self, cells: pl.Series, doubts: Table) -> ColumnFormat:
        sample = [cell for cell in kinds.sample_cells(cells) if kind_of(cell) == TIME]
        order = ""
        if any(map(needs_order, sample)):
            order, sure = find_order(
                cells.str.strip_chars(), self.options.date_order or self._learned_style(cells.name)
            )
            order = self.options.date_order or order if order in _ORDER_NAMES else order
            if not sure:
                other = "mdy" if order == "dmy" else "dmy"
                read = f"{cells.name} is read {_ORDER_NAMES[order]}, but dates like {sample[-1]!r} could be either"
                doubts.problems.append(Problem(f"{read}. If it is {_ORDER_NAMES[other]}, give --date-order {other}."))
            elif order in _ORDER_NAMES:
                doubts.notes.append(f"dates are {_ORDER_NAMES[order]}")
        return ColumnFormat(TIME, order, offset=self.options.learned.forms.get(cells.name, ColumnFormat("")).offset)

    def _stray_problems(self, cells: pl.Series, strays: pl.Series, kind: str, table: Table) -> list[Problem]:
        shown = strays[: self.most_problems]
        problems = []
        for row, cell in zip(shown, cells.gather(shown).str.strip_chars().str.slice(0, 40), strict=True):
            where, line = (f" (row {row})", None) if table.lines is None else ("", int(table.lines[row]))
            problems.append(Problem(f"{cell!r} in {cells.name}{where} is not {_NOUNS[kind]}.", line))
        if more := len(strays) - len(shown):
            problems.append(Problem(f"{more:,} more cells of {cells.name} are not {_NOUNS[kind]}."))
        return problems


def _strays(cells: pl.Series, values: pl.Series) -> pl.Series:
    if values.null_count() == cells.null_count():
        return pl.Series(dtype=pl.UInt32)
    failed = (values.is_null() & cells.is_not_null()).arg_true()
    return failed.filter(~are_missing(cells.gather(failed)))


def _form_of_words(cells: pl.Series) -> ColumnFormat:
    levels = set(kinds.sample_cells(cells)) - {"", "NA"}
    return ColumnFormat(WORD, "codes" if len(levels) > 2 and all(len(c) == 2 and c.isupper() for c in levels) else "")
