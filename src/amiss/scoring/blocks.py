from dataclasses import dataclass, field

from amiss.columns.recording import Recording
from amiss.columns.schema import Schema
from amiss.scoring.scan import Scan
from amiss.scoring.scorer import Scorer
from amiss.scoring.stretch import group_stretches
from amiss.scoring.timeline import Tail


@dataclass
class BlockScanner:
    """Scans one input a block at a time, with the scores that it would get as a whole."""

    schema: Schema
    scorers: dict[str, Scorer | None]
    rate: float
    known_normal: bool
    tails: dict[str, Tail] = field(default_factory=dict)
    rows: int = 0

    def scan(self, recording: Recording) -> Scan:
        stretches = group_stretches(recording, self.scorers, self.schema.series, self.tails)
        scan = Scan(recording, self.schema, stretches, self.rate, self.known_normal, self.rows)
        if recording.table.first_rows:
            self.tails = {}
        self.tails |= scan.tails
        self.rows += len(recording)
        return scan
