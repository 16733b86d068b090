"""Figures, in matplotlib.

Each function draws on `ax`, or on a new figure, and returns the axes that it drew on. One with
several panels takes and returns an array of them. Save with `ax.figure.savefig(path)`.
"""

from glassnet.plot.curves import deltas, history
from glassnet.plot.diagram import network
from glassnet.plot.partition import regions
from glassnet.plot.surfaces import contributions, outputs
from glassnet.plot.units import one_input

__all__ = ["contributions", "deltas", "history", "network", "one_input", "outputs", "regions"]
