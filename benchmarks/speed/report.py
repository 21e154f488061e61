from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import amiss
from benchmarks.race import Race
from benchmarks.size import scaled_rows


def races() -> Iterator[Race]:
    """The report adds the difference between our time and the peer's; it should be under 3 s."""
    rng = np.random.default_rng(0)
    mixing = rng.normal(size=(10, 10)).astype(np.float32)
    normal, rows = (rng.standard_normal((n, 10), np.float32) @ mixing for n in map(scaled_rows, (20_000, 5e6)))
    for start in rng.choice(len(rows), 20):
        rows[start : start + 200, start % 10] += 30
    with TemporaryDirectory() as folder:
        for kind, time in (("table", False), ("series", True)):
            found = amiss.scan(rows, reference=normal, time=time)
            yield Race(
                f"report: summary and page for a {kind} of {len(rows):,} rows",
                lambda found=found: found.report(Path(folder) / "report.html"),
                {"the summary alone": found.summary},
                rows=len(rows),
            )
