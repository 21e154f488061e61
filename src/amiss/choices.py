"""The values that options take. Free of imports, so that `amiss --help` can list them at once."""

SCALES = ("auto", "robust", "standard", "min-max", "none")
CATEGORICAL_CODES = ("auto", "one-over-n-hot", "one-hot")
BINARY_CODES = ("zero-one", "one-over-n-hot", "quarters", "equal-interval")
DEVICES = ("auto", "cpu", "gpu")

RATE_WITH_REFERENCE = 0.01
RATE_WITHOUT_REFERENCE = 0.001

# Rows that a change must last before an adapting stream takes it as normal.
ACCEPT_AFTER = 300

READING_KEYWORDS = ("sheet", "query", "encoding", "date_order", "decimal")
