"""How rare a category's level is, or a number's being blank, zero or negative, in the context that predicts it best.

A context with one usual state still has exceptions. Those that recur show how diverse it really is, as in Ewens'
sampling formula. An exception is surprising where the context is not diverse and the state is usual elsewhere.
"""

from collections.abc import Sequence
from typing import Annotated, NamedTuple, Self

import numpy as np

from amiss.methods.table.cells.forms import Described
from amiss.numerics.kernels import cell_evidence as fields
from amiss.numerics.kernels.contexts import likelihoods_by_context
from amiss.numerics.tails import CLEAR_SURPRISE
from amiss.runtime.saveable import saved
from amiss.runtime.threads import in_parallel

_BINS = 24
_PAIRS_TRIED = 5e7
# What never recurred counts as having done so this often.
_NEVER = 0.003


class _Counts(NamedTuple):
    context: int
    contexts: np.ndarray
    known: np.ndarray
    pairs: np.ndarray
    pair_rows: np.ndarray


@saved("states")
class States:
    """Every column's counts, end to end. A `first_` array says where each column's start."""

    context_of: Annotated[np.ndarray, "judged", np.int64]
    edges: Annotated[np.ndarray, "given × edges", np.float32]
    """The bins of the numbers that serve as a context."""
    first_context: Annotated[np.ndarray, "ends", np.int64]
    contexts: Annotated[np.ndarray, "contexts × 3"]
    first_state: Annotated[np.ndarray, "ends", np.int64]
    known: Annotated[np.ndarray, "states × 4"]
    first_pair: Annotated[np.ndarray, "ends", np.int64]
    pairs: Annotated[np.ndarray, "pairs", np.int64]
    """Each context and state that were seen together, as one rising number."""
    pair_rows: Annotated[np.ndarray, "pairs", np.int64]
    own_row: int

    @classmethod
    def learn(cls, rows: Described, meant: Sequence[np.ndarray | None]) -> Self:
        """`meant` has an entry for each column that is judged: see `Block.meant`."""
        some = np.sort(np.nan_to_num(rows.values[:, :5000]))
        edges = np.ascontiguousarray(some[:, np.linspace(0, some.shape[1] - 1, _BINS + 1)[1:-1].astype(int)])
        codes = fields.context_codes(rows.values, rows.states, rows.forms, edges)
        tried = np.ascontiguousarray(
            codes[rows.contexts, : max(1000, int(_PAIRS_TRIED / max(len(rows.contexts), 1) ** 2))]
        )
        orders = tried.astype(np.int16).argsort(kind="stable")

        def count(j: int) -> _Counts:
            width = fields.MEASURED + 1 if meant[j] is None else int(rows.forms[j, fields.LEVELS]) + 1
            if rows.states[j].min() == rows.states[j].max():
                return _Counts(-1, np.zeros((0, 3)), np.zeros((0, 4)), *np.zeros((2, 0), np.int64))
            context = _best_context(rows.states[j, : tried.shape[1]] + 1, tried, orders, rows.contexts, j)
            own = codes[context] if context >= 0 else np.zeros(codes.shape[1], np.int32)
            return _counted(context, own, _contexts(rows.forms, context, edges), rows.states[j], width, meant[j])

        context_of, *tables = zip(*in_parallel(count, range(len(meant)), 10 * codes.shape[1]), strict=True)
        firsts, joined = [np.cumsum([0, *map(len, own)]) for own in tables], list(map(np.concatenate, tables))
        arrays = (firsts[0], joined[0], firsts[1], joined[1], firsts[2], joined[2], joined[3])
        return cls(np.array(context_of), edges, *arrays, int(rows.own_row))

    def is_sound(self, forms: np.ndarray) -> bool:
        """The kernel trusts every index."""
        firsts, judged = np.array([self.first_context, self.first_state, self.first_pair]), len(self.context_of)
        if firsts.shape[1] != judged + 1 or judged > len(forms) or self.context_of.max() >= len(forms):
            return False
        states = np.where(forms[:judged, fields.IS_NUMBER], fields.MEASURED, forms[:judged, fields.LEVELS]) + 1
        wanted = [[_contexts(forms, context, self.edges) for context in self.context_of], states]
        lengths = np.diff(firsts)
        return bool(
            not firsts[:, 0].any()
            and (lengths >= 0).all()
            and firsts[:, -1].tolist() == [len(self.contexts), len(self.known), len(self.pairs)]
            and (lengths[:2] == np.array(wanted) * (lengths[2] > 0)).all()
        )


def _contexts(forms: np.ndarray, column: int, edges: np.ndarray) -> int:
    """How many a column has, UNKNOWN and BLANK among them."""
    if column < 0:
        return 2
    return 2 + (edges.shape[1] + 1 if forms[column, fields.IS_NUMBER] else int(forms[column, fields.LEVELS]))


def _best_context(states: np.ndarray, codes: np.ndarray, orders: np.ndarray, columns: np.ndarray, own: int) -> int:
    counts = np.bincount(states)
    shares = np.maximum(counts - 1, 0.5) / len(states)
    gains = likelihoods_by_context(codes, orders, states, shares) - counts @ np.log(shares)
    gains[columns == own] = 0
    return int(columns[gains.argmax()]) if gains.max(initial=0) > 5 + np.log(len(states)) else -1


def _counted(
    context: int, codes: np.ndarray, size: int, states: np.ndarray, width: int, meant: np.ndarray | None
) -> _Counts:
    seen = (codes >= 0) & (states >= 0)
    pairs, counts = np.unique(codes[seen].astype(np.int64) * width + states[seen], return_counts=True)
    code, state = pairs // width + 1, pairs % width
    contexts, known = np.zeros((size, 3)), np.zeros((width, 4))
    rising = counts.argsort(kind="stable")
    contexts[code[rising], fields.USUAL] = state[rising]
    rows = contexts[:, fields.ROWS] = np.bincount(code, counts, size)
    exception = state != contexts[code, fields.USUAL]
    known[:, fields.TOTAL], known[:, fields.EXCEPTIONS] = (
        np.bincount(state, counts * own, width) for own in (1, exception)
    )
    if meant is not None:
        known[1:, fields.MEANT], known[1:, fields.MISSPELT] = meant + 1, CLEAR_SURPRISE * (meant >= 0)
        exception &= known[state, fields.MISSPELT] == 0
    # With a diversity of d, about d / k of a context's exceptions have k rows each.
    recurring, room = np.bincount(code, exception & (counts > 1), size), np.log(np.maximum(rows / 3, 1))
    overall = (recurring.sum() + _NEVER) / (room.sum() + _NEVER)
    # Where over a tenth of the rows are lone exceptions, they are no faults.
    lone = np.bincount(code, exception & (counts == 1), size)
    usually_lone = np.maximum(lone, 1) * min(10 * lone.sum() / max(counts.sum(), 1), 1) ** 8
    contexts[:, fields.DIVERSITY] = np.maximum(recurring / np.maximum(room, 1), np.maximum(usually_lone, overall))
    return _Counts(context, contexts, known, pairs, counts)
