"""The correlation graph: series that normally move together, and the one that stops."""

from amiss.methods.graph.method import CorrelationGraph

__all__ = ["CorrelationGraph"]
