"""The exact advisory map of an ACAS Xu collision-avoidance network.

    python examples/acas_xu.py ACASXU_run2a_1_1_batch_2000.onnx acas-xu.png

The network, its scaling and the order of its outputs are those of benchmarks/acasxu in
github.com/stanleybak/vnncomp2021.
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch

import glassnet as gn

# The inputs: range (ft), bearing and the intruder's heading (rad), and the two speeds (ft/s).
MEANS = np.array([19791.091, 0, 0, 650, 600])
RANGES = np.array([60261, 6.28318530718, 6.28318530718, 1100, 1200])
ADVISORIES = {
    "Clear of conflict": "#F4F4F1",
    "Weak left": "#A6CFEA",
    "Weak right": "#F7CD8C",
    "Strong left": "#2F7FB8",
    "Strong right": "#D9691F",
}
HEADING, OWN_SPEED, INTRUDER_SPEED = np.pi, 600, 600
FARTHEST = 60  # Thousands of feet.
INK = "#222222"


def advisory_network(path: Path) -> gn.Network:
    """The lowest score wins, so the scores are negated to make it the largest."""
    net = gn.load(path)
    net.weights[-1], net.biases[-1] = -net.weights[-1], -net.biases[-1]
    return net


def encounter() -> gn.Slice:
    """Where an oncoming intruder is, in degrees and thousands of feet, as scaled inputs."""
    origin = np.array([0, 0, HEADING, OWN_SPEED, INTRUDER_SPEED])
    directions = np.array([[0, np.pi / 180, 0, 0, 0], [1000, 0, 0, 0, 0]])
    names = ["Bearing of the intruder, θ (degrees, left positive)", "Range, ρ (1000 ft)"]
    bounds = [(-180, 180), (0, FARTHEST)]
    return gn.Slice((origin - MEANS) / RANGES, directions / RANGES, bounds, names)


def from_above(corners: np.ndarray) -> np.ndarray:
    """A path in (bearing, range) as (to the right, ahead). Its straight pieces become curves."""
    steps = 1 + int(np.ptp(corners[:, 0]))
    pieces = np.linspace(corners[:-1], corners[1:], steps + 1, axis=1).reshape(-1, 2)
    bearing, distance = np.radians(pieces[:, 0]), pieces[:, 1]
    return np.column_stack([-distance * np.sin(bearing), distance * np.cos(bearing)])


def fill(ax: Axes, polygons: list[np.ndarray], classes: np.ndarray, boundary: list) -> None:
    colours = np.array(list(ADVISORIES.values()))[classes]
    ax.add_collection(PolyCollection(polygons, color=colours, linewidth=0.3))
    ax.add_collection(LineCollection(boundary, color=INK, linewidth=0.7, zorder=3))


def draw(found: gn.Regions) -> Figure:
    _, boundary, parts, classes = found.decision
    figure = Figure((10.6, 5.6), layout="constrained")
    plane, sky = figure.subplots(1, 2, width_ratios=[2.35, 1])

    fill(plane, list(parts), classes, list(boundary))
    plane.add_collection(LineCollection(found.edges.ends, color=INK, linewidth=0.15, alpha=0.4))
    plane.set(xlim=(180, -180), ylim=(0, FARTHEST), xticks=range(-180, 181, 60))
    plane.set(xlabel=found.domain.names[0], ylabel=found.domain.names[1])
    plane.set_title(f"(a) All {len(found):,} linear regions", loc="left")

    outlines = [from_above(np.vstack([part, part[:1]])) for part in parts]
    fill(sky, outlines, classes, [from_above(segment) for segment in boundary])
    sky.set(xlim=(-20, 20), ylim=(-8, FARTHEST), aspect="equal")
    sky.set(xlabel="Intruder to the right (1000 ft)", ylabel="Intruder ahead (1000 ft)")
    sky.set_title("(b) Seen from above", loc="left")
    sky.plot(0, 0, "^", color="white", markeredgecolor=INK, markersize=7, zorder=4)
    arrow = {"arrowstyle": "-|>", "color": INK}
    label = {"arrowprops": arrow, "ha": "center", "va": "center", "fontsize": 9}
    sky.annotate(f"Ownship\n{OWN_SPEED} ft/s", (-14, 5), (-14, -4), **label)
    sky.annotate(f"Intruder\n{INTRUDER_SPEED} ft/s", (-14, 43), (-14, 52), **label)

    keys = [Patch(fc=colour, ec=INK, lw=0.6, label=name) for name, colour in ADVISORIES.items()]
    figure.legend(handles=keys, loc="outside lower center", ncols=len(keys), frameon=False)
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description="Draw an ACAS Xu network's advisories.")
    parser.add_argument("network", type=Path)
    parser.add_argument("picture", type=Path)
    arguments = parser.parse_args()
    found = gn.linear_regions(advisory_network(arguments.network), encounter())
    print(f"{len(found):,} linear regions")
    for name, area in zip(ADVISORIES, found.decision.areas, strict=True):
        print(f"{name}: {area / found.domain.area:.2%}")
    draw(found).savefig(arguments.picture, dpi=170)


if __name__ == "__main__":
    main()
