"""One self-contained page about a model."""

from glassnet.report.page import Report, explain

__all__ = ["Report", "explain"]
