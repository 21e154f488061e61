from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np

from amiss.methods.contract import Explained, Method, Scored, State
from amiss.methods.table.cells.amounts import Amounts
from amiss.methods.table.cells.column_tails import column_tails, void_between_populations
from amiss.methods.table.cells.forms import Described, category_form, number_form
from amiss.methods.table.cells.formulas import Formulas
from amiss.methods.table.cells.fringes import MOST_FRINGES, fringes_along
from amiss.methods.table.cells.holes import Holes
from amiss.methods.table.cells.states import States
from amiss.numerics.block import Block
from amiss.numerics.compiling import read_only
from amiss.numerics.folds import sample_rows, without_copies
from amiss.numerics.gaps import RECURRING
from amiss.numerics.kernels import cell_evidence as fields
from amiss.numerics.kernels.formula_evidence import judge_formulas
from amiss.numerics.kernels.hole_evidence import judge_holes
from amiss.numerics.kernels.surprises import APART
from amiss.numerics.minorities import of_a_kind
from amiss.runtime.saveable import learned, saved, saved_fields
from amiss.runtime.threads import in_parallel, row_pieces

_MOST_CELLS = 1_000_000
_MOST_RELATED_COLUMNS = 250
_NO_DETAILS = np.zeros((0, 0, 0))
_MENDS, _MENDS_TRIED = 3, 4
_WORTH_MENDING = 4.5


@saved("cells")
class Cells(Method):
    """Judges each cell by what the rest of its row leads one to expect.

    A number is predicted by regression, its categories' medians and boosted trees. A level, or a blank, is counted
    in the one column that predicts it best. Each cell's error becomes a surprise, −ln p, by its column's own tail,
    and the row's score is about the largest, less the logarithm of the number of columns.

    Args:
        seed: Covers every random choice.
        states: Whether a number's being zero, negative or at its mode is judged as a category, and not by its size.
        formulas: Whether to look for the rules that trees cannot follow: the ends of curves, and exact sums and
            products. Numbers in one of those are held to it, and otherwise judged without each other.

    >>> from amiss import Cells, samples, scan
    >>> scan(samples.faulty_orders(), method=Cells()).explain([211])["column"][0]
    'amount'
    """

    name = "cells"
    scaling = "robust"
    most_rows = 100_000

    seed: int = 0
    states: bool = True
    formulas: bool = True

    forms_: Annotated[np.ndarray, "given × 16"] = learned()
    amounts_: Amounts = learned()
    states_: States = learned()
    holes_: Holes = learned()
    formulas_: Formulas = learned()
    _whole: "Cells | None" = learned(None)
    """In a calibration fold, the fit on all rows. Its forms, inputs and tails are kept: one row hardly sways them."""

    def learn(self, block: Block, known_normal: bool) -> None:
        cells, meant = block.as_cells()
        rng = np.random.default_rng(self.seed)
        if known_normal:
            cells = cells[:, without_copies(np.nan_to_num(cells.T))]
        cells = cells.take(
            rng.permutation(sample_rows(cells.shape[1], max(20_000, _MOST_CELLS // len(cells)), rng)), axis=1
        )
        whole = self._whole if block.starts is None else None  # a series' fold must know nothing of later rows
        self.forms_ = whole.forms_ if whole else np.array(list(map(_form_of, cells, meant)))
        if not self.states:
            self.forms_[:, [fields.MODE, fields.HAS_ZEROS, fields.HAS_NEGATIVES]] = np.nan, 0, 0
        values, states = np.empty(cells.shape, np.float32), np.empty(cells.shape, np.int32)
        fields.describe_cells(read_only(cells), 0, self.forms_, values, states, cells.shape[1])
        if not whole:
            some = np.sort(np.nan_to_num(values[:, :5000]))
            outer = max(1, some.shape[1] // 200) * (some.shape[1] > 2)
            self.forms_[:, [fields.LOW, fields.HIGH]] = some[:, [outer, -1 - outer]]
        judged = block.columns
        contexts, has_states = np.arange(len(cells) * (judged <= _MOST_RELATED_COLUMNS)), np.ptp(states, axis=1) > 0
        rows = Described(self.forms_, values, states, contexts, has_states, not known_normal, self.formulas)
        among = judged * (self.formulas and len(contexts) > 0)
        self.formulas_ = whole.formulas_ if whole else Formulas.learn(cells[:among], rows)
        self.amounts_ = Amounts.learn(
            rows, self.formulas_.families(len(cells)), judged, whole.amounts_ if whole else None
        )
        self.states_ = States.learn(rows, meant[:judged])
        # A series may move on to other values, so it has no holes.
        has_holes = self.forms_[:judged, fields.IS_NUMBER] * (known_normal and block.starts is None)
        self.holes_ = Holes.learn([own if wanted else own[:0] for own, wanted in zip(cells, has_holes, strict=False)])
        if whole:
            self.amounts_.tails = whole.amounts_.tails
            self.amounts_.misfits[:, -MOST_FRINGES:] = whole.amounts_.misfits[:, -MOST_FRINGES:]
        else:
            self._learn_tails(cells, rows, known_normal)

    def _learn_tails(self, cells: np.ndarray, rows: Described, known_normal: bool) -> None:
        details, judged = self._judge(cells, detailed=True)[1], len(self.amounts_.tails)
        if rows.rules:
            self._learn_fringes(cells, rows, details)
        numbers, tails = np.flatnonzero(self.forms_[:judged, fields.IS_NUMBER]), self.amounts_.tails

        def tails_of(j: np.intp, normal_up_to: float = 0.0) -> np.ndarray:
            own = rows.states[j] >= fields.BELOW_ZERO
            return column_tails(self.forms_[j], cells[j, own], details[:, j, own], judged, known_normal, normal_up_to)

        for j in numbers:
            measured = rows.values[j, rows.states[j] >= fields.BELOW_ZERO]
            self.forms_[j, fields.VOID_LOW :], tails[j] = void_between_populations(measured, judged), tails_of(j)
        if known_normal:
            apart = details[fields.RESIDUAL] >= tails[:, :1, APART]
            apart &= of_a_kind(cells[numbers], apart.any(axis=0))
            for j in np.flatnonzero(apart.sum(axis=1) >= RECURRING):
                tails[j] = tails_of(j, details[fields.RESIDUAL, j, apart[j]].max())

    def _learn_fringes(self, cells: np.ndarray, rows: Described, details: np.ndarray) -> None:
        """The rows that lie in one get their `details` anew."""
        predicted, states = np.empty(cells.shape, np.float32), np.empty(cells.shape, np.int32)
        fields.describe_cells(read_only(details[fields.PREDICTED]), 0, self.forms_, predicted, states, cells.shape[1])
        within = np.zeros(cells.shape[1], bool)
        for j, main in enumerate(self.amounts_.main_context):
            if main >= 0 and self.forms_[main, fields.IS_NUMBER]:
                given, own = rows.values[main], rows.states[j] >= fields.BELOW_ZERO
                found = fringes_along(
                    given[own], rows.values[j, own], predicted[j, own], details[fields.RESIDUAL, j, own]
                )
                self.amounts_.misfits[j, -MOST_FRINGES:] = found
                for low, high, _ in found[found[:, 2] > 0]:
                    within |= (given >= low) & (given <= high)
        if within.any():
            details[:, :, within] = self._judge(cells.compress(within, axis=1), detailed=True)[1]

    def for_refit(self, rows: int) -> Self:
        refit = self.unfitted()
        refit._whole = self
        return refit

    def sizes(self) -> dict[str, int]:
        return super().sizes() | {"given": len(self.forms_), "judged": len(self.states_.context_of)}

    def check(self) -> None:
        is_sound = self.states_.is_sound(self.forms_) and self.amounts_.is_sound(self.forms_)
        if not (is_sound and self.formulas_.is_sound(len(self.amounts_.terms))):
            raise ValueError("the tables of the cells do not agree")

    @property
    def gives_surprise(self) -> bool:
        return True

    @cached_property
    def _tables(self) -> tuple[tuple, ...]:
        parts: list[Any] = [self.amounts_, self.states_, self.holes_, self.formulas_]
        return tuple(tuple(getattr(part, name) for name in saved_fields(part.__class__)) for part in parts)

    def _judge(self, cells: np.ndarray, *, detailed: bool = False) -> tuple[np.ndarray, np.ndarray]:
        if len(cells) != len(self.forms_):
            raise ValueError(f"{len(cells)} columns were given to a method of {len(self.forms_)}")
        evidence = np.zeros((len(self.amounts_.terms), cells.shape[1]))
        details = np.full((len(fields.PLANES), *evidence.shape), np.nan) if detailed else _NO_DETAILS
        amounts, states, holes, formulas = self._tables
        fields.judge_cells(read_only(cells), self.forms_, amounts, states, evidence, details)
        judge_holes(read_only(cells), *holes, evidence, details)
        judge_formulas(read_only(cells), self.forms_, *formulas, evidence, details)
        return evidence, details

    def details(self, cells: np.ndarray, planes: list[int]) -> np.ndarray:
        """Some of the planes that `judge_cells` fills."""
        parts = in_parallel(
            lambda at: self._judge(cells[:, at], detailed=True)[1][planes], row_pieces(*cells.shape[::-1])
        )
        return np.concatenate(parts, axis=2)

    def score_block(self, block: Block, state: State) -> Scored:
        evidence = self._judge(block.as_cells()[0])[0]
        return Scored(np.logaddexp.reduce(evidence) - np.log(len(evidence)), state)

    def explain_block(self, block: Block) -> Explained:
        """A wrong cell makes its fellows look wrong too. So the one to blame is the one that, put right, mends most."""
        cells = block.as_cells()[0].copy()
        evidence, details = self._judge(cells, detailed=True)
        mended = np.zeros((len(cells) + 1, len(block)), bool)  # the last row stands for no context
        blamed = mended[: len(evidence)]
        rows = np.arange(len(block))
        for _ in range(_MENDS):
            open_evidence = evidence[:, rows] * ~blamed[:, rows]
            worth = open_evidence.max(axis=0) > _WORTH_MENDING
            if not (rows := rows[worth]).size:
                break
            culprits = self._culprits(
                cells.take(rows, axis=1), open_evidence[:, worth], details[fields.EXPECTED][:, rows]
            )
            cells[culprits, rows], blamed[culprits, rows] = details[fields.EXPECTED, culprits, rows], True
            # The others are judged again beside the mended cell, and neither rise nor outweigh it.
            after, details_after = self._judge(cells.take(rows, axis=1), detailed=True)
            evidence[:, rows] = np.where(
                blamed[:, rows],
                evidence[:, rows],
                np.minimum(after, evidence[:, rows]).clip(max=0.99 * evidence[culprits, rows]),
            )
            # A reason must not name a context as it was before it was mended.
            details_after[fields.CONTEXT][
                np.take_along_axis(mended[:, rows], _contexts_named(details_after), axis=0)
            ] = -1
            details[:, :, rows] = np.where(blamed[:, rows], details[:, :, rows], details_after)
        expected = details[fields.EXPECTED].T
        if block.cells is None:
            return Explained(evidence.T**2, expected)
        parts = np.zeros(block.values.shape)
        parts[:, np.unique(block.sources, return_index=True)[1]] = evidence.T**2
        return Explained(parts, None, expected, _contexts_named(details).T)

    def _culprits(self, cells: np.ndarray, evidence: np.ndarray, expected: np.ndarray) -> np.ndarray:
        """For each row, among its most surprising columns. Of two that mend it equally, the more surprising."""
        suspects, rows = np.argsort(-evidence, axis=0, kind="stable")[:_MENDS_TRIED], np.arange(cells.shape[1])
        left = np.empty(suspects.shape)
        for place, columns in enumerate(suspects):
            mended = cells.copy()
            mended[columns, rows] = expected[columns, rows]
            left[place] = np.maximum(self._judge(mended)[0] - _WORTH_MENDING / 2, 0).sum(axis=0)
        own = evidence[suspects, rows]
        return suspects[np.where(own > _WORTH_MENDING, left - own / 10, np.inf).argmin(axis=0), rows]


def _form_of(cells: np.ndarray, meant: np.ndarray | None) -> np.ndarray:
    return number_form(cells) if meant is None else category_form(len(meant))


def _contexts_named(details: np.ndarray) -> np.ndarray:
    return np.nan_to_num(details[fields.CONTEXT], nan=-1).astype(np.intp)
