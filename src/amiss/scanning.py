from collections.abc import Mapping
from typing import Any

from amiss import progress
from amiss.choices import READING_KEYWORDS
from amiss.errors import AmissError, require_count
from amiss.findings import Findings
from amiss.fitting import Training, fit
from amiss.large.source import is_large
from amiss.methods.contract import Method
from amiss.scoring.scan import Scan
from amiss.scoring.walk_forward import forward_stretches
from amiss.storage.outputs import input_files


def scan(
    data: Any,
    *,
    reference: Any = None,
    method: str | Method = "auto",
    parameters: Mapping[str, Any] | None = None,
    walk_forward: int | None = None,
    sliding: int | None = None,
    **keywords: Any,
) -> Findings:
    """What is unusual in `data`: against a `reference` known to be normal, or else within itself.

    With `walk_forward=n`, each of n blocks is judged by a model of the rows before it: all of them,
    or the last `sliding` blocks. The other keywords are those of `fit`.
    """
    reading = {name: keywords[name] for name in READING_KEYWORDS if name in keywords}
    if walk_forward is not None:
        if reference is not None or keywords.get("time") is False:
            raise AmissError("A walk forward learns from a series' own past. Leave out --reference and --no-time.")
        training = Training.on(data, method, parameters, keywords, in_order=True, may_sample=False)
        return _walk_forward(training, walk_forward, sliding, reading, input_files(data))
    if sliding is not None:
        raise AmissError("--sliding belongs to a walk forward. Add --walk-forward, or leave it out.")
    if reference is not None:
        return fit(reference, method=method, parameters=parameters, **keywords).scan(data, **reading)
    training = Training.on(data, method, parameters, keywords)
    model = training.model(known_normal=False)
    if is_large(data):
        return model.scan(data, **reading)
    return Findings(model, [model.scanner().scan(training.recording)], reading, input_files(data))


def _walk_forward(
    training: Training, blocks: int, sliding: int | None, reading: dict[str, Any], inputs: Any
) -> Findings:
    recording = training.recording
    require_count("walk_forward", blocks)
    if sliding is not None:
        require_count("sliding", sliding)
    if blocks >= len(recording):
        raise AmissError(f"{len(recording)} rows cannot be cut into {blocks} blocks. Lower --walk-forward.")
    groups = recording.rows_by_group()
    with progress.task("Fitting", blocks * len(groups)) as advance:
        train = training.trainer(True, advance)
        stretches = [
            stretch
            for group, rows in groups.items()
            for stretch in forward_stretches(recording, group, rows, blocks, sliding, train)
        ]
    latest = training.model_of({stretch.group: stretch.scorer for stretch in stretches}, known_normal=True)
    whole = Scan(recording, training.schema, stretches, latest.false_alarm_rate, known_normal=True)
    return Findings(latest, [whole], reading | {"walk_forward": blocks, "sliding": sliding}, inputs)
