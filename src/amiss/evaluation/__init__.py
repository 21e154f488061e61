"""Methods compared on labelled data. The labels judge a scan after it is done, and never reach a method."""

from amiss.evaluation.comparing import compare, evaluate

__all__ = ["compare", "evaluate"]
