from dataclasses import replace
from functools import cached_property

from amiss.columns.recording import UNKNOWN_LEVEL
from amiss.runtime.saveable import saved
from amiss.scoring.scorer import Scorer


@saved("pool")
class Pool:
    """A scorer of a whole table, for the groups that are too small or too new to have their own.

    The group is given to the method as context, so a small one keeps as much of its own level as its rows show.
    """

    scorer: Scorer
    groups: list[str]

    @cached_property
    def _levels(self) -> dict[str, int]:
        return {group: level for level, group in enumerate(self.groups)}

    def scorer_of(self, group: str) -> Scorer:
        return replace(self.scorer, encoder=replace(self.scorer.encoder, _group=self._levels.get(group, UNKNOWN_LEVEL)))
