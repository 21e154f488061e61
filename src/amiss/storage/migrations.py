"""Brings the content of older files up to today's format. Only data is rewritten: no old code is kept."""

from typing import Any

Plain = dict[str, Any]

# Format 1 named Python classes and attributes. For each class: its tag, and the fields that have new names.
_FORMAT_1_PARTS: dict[str, tuple[str, dict[str, str]]] = {
    "Adapter": ("adapter", {"leeway": "score_scale"}),
    "Autoencoder": ("autoencoder", {}),
    "Autoregression": ("autoregression", {}),
    "Baseline": ("training-profile", {"persistence": "autocorrelation_times"}),
    "CBLOF": ("cblof", {}),
    "Calibration": ("calibration", {}),
    "Checkpoint": ("state", {}),
    "Clockwork": ("time-spec", {}),
    "Column": ("column", {}),
    "ColumnGuard": ("column-guard", {}),
    "CorrelationGraph": ("graph", {}),
    "DBSCAN": ("dbscan", {}),
    "Encoder": (
        "encoder",
        {"tame": "inlier_range", "wild": "gross_outliers", "level_oddities": "level_novelties", "filler": "imputer"},
    ),
    "Event": ("event", {}),
    "EventTracker": ("event-tracker", {}),
    "Filler": ("imputer", {}),
    "Forecast": ("forecaster", {"usual_surprise": "usual_mahalanobis"}),
    "GaussianMixture": ("gmm", {}),
    "Habits": ("state-prototypes", {}),
    "Hierarchical": ("hierarchical", {}),
    "KMeans": ("kmeans", {}),
    "LSTMAutoencoder": ("lstm", {}),
    "LineCounter": ("line-counter", {}),
    "Mixture": ("mixture", {}),
    "Model": ("model", {}),
    "PCA": ("pca", {}),
    "Position": ("position", {}),
    "QuadraticRegression": ("regression", {}),
    "SOM": ("som", {}),
    "Schema": ("schema", {"clockwork": "time_spec"}),
    "Scorer": ("scorer", {"surprises": "novelty_rules", "baseline": "profile", "leeway": "score_scale"}),
    "SeriesAuto": ("forecast", {"steadying_": "deseasonaliser_", "habits_": "prototypes_", "forecast_": "forecaster_"}),
    "SeriesGroup": ("series-group", {"usual_stray": "usual_departure"}),
    "Settings": ("settings", {}),
    "Steadying": ("deseasonaliser", {}),
    "StreamState": ("stream", {"tails": "series_states"}),
    "Surprises": ("novelty-rules", {}),
    "TableAuto": ("distance", {}),
    "TableView": ("distance-view", {}),
    "Tail": ("series-state", {}),
    "Usual": ("error-limits", {}),
    "VAR": ("var", {}),
    "Windowed": ("windowed", {}),
    "_Track": ("event-track", {}),
}

# What format 1 left out, by tag. Most are constants of the code that scored it, so they must never change here.
_FORMAT_1_OMITTED: dict[str, Plain] = {
    "autoencoder": {"largest_input_": 1e12},
    "deseasonaliser": {"largest": 1e6},
    "distance": {"largest_": 1e12, "knee_": 3.0, "floor_": 0.05},
    "encoder": {"offsets": None},
    "error-limits": {"power": -3.0, "least_excess": -2.0, "most_excess": 3.0},
    "event": {"worst_times": None, "outage": 0, "outage_end": 0},
    "forecast": {"memory_": 250, "flatlines": True},
    "forecaster": {
        "energy_weight": 2 / 5,
        "noise_weight": 2 / 21,
        "mahalanobis_weight": 2 / 41,
        "loudest_noise": 5.0,
        "sweeps": 8,
    },
    "fusion": {"least_ratio": 0.05, "steepness": 8.0, "negligible": 0.01},
    "imputer": {"sweeps": 12},
    "lstm": {
        "largest_input_": 1e12,
        "alarm_span_": 4,
        "warning_span_": 8,
        "negligible_error_": 5e-4,
        "foreseen_": None,
    },
    "scorer": {"gap_steps": 10, "left_out": 0, "schedule": None},
    "model": {"pool": None},
    "position": {"passed": None},
    "stream": {"offset": None},
    "settings": {"timezone": None},
    "time-spec": {"zone": None, "offset": None, "is_local": False},
    "series-group": {"departed_weight": 1e-6},
    "state-prototypes": {"level_weight": 2 / 17, "short_weight": 2 / 9, "activity_gain": 3.0, "start_shrinkage": 0.5},
}


def migrated(plain: Any, version: int) -> Any:
    """Each step takes a format to the next."""
    for step in (_from_format_1,)[version - 1 :]:
        plain = step(plain)
    return plain


def _from_format_1(plain: Any) -> Any:
    match plain:
        case list():
            return list(map(_from_format_1, plain))
        case {"tuple": items}:
            return {"tuple": _from_format_1(items)}
        case {"dict": items}:
            return {"dict": {key: _from_format_1(item) for key, item in items.items()}}
        case {"class": name, "attributes": attributes}:
            tag, renamed = _FORMAT_1_PARTS[name]
            return _reshaped(tag, {renamed.get(key, key): _from_format_1(item) for key, item in attributes.items()})
    return plain


def _reshaped(tag: str, fields: Plain) -> Plain:
    """The two defaults become an `auto` of one check, whose state lies under that check's name."""
    if tag == "forecast":
        fields["fusion_"] = _part("fusion", {"limits": fields.pop("limits_")})
    if tag == "series-state" and "surprise" in fields["state"]["dict"]:
        fields["state"]["dict"]["mahalanobis"] = fields["state"]["dict"].pop("surprise")
        fields["state"] = {"dict": {"forecast": fields["state"]}}
    if tag == "state":
        length = fields.pop("output_length")
        fields["sinks"] = {
            "dict": {} if length is None else {"file": {"dict": {"length": length, "fingerprint": None}}}
        }
    if tag not in ("distance", "forecast"):
        return _part(tag, fields)
    shared = {name: fields[name] for name in ("seed", "n_features_in_")}
    auto = {
        **shared,
        "checks": None,
        "checks_": [_part(tag, fields)],
        "tails_": [],
        "full_surprise_": 0.0,
        "fading_": 0.0,
    }
    return _part("table-auto" if tag == "distance" else "series-auto", auto)


def _part(tag: str, fields: Plain) -> Plain:
    return {"part": tag, "fields": _FORMAT_1_OMITTED.get(tag, {}) | fields}
