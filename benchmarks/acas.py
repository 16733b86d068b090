"""A published controller for the regions benchmark: ACAS Xu, over bearing and range."""

from pathlib import Path

import glassnet as gn
from examples.acas_xu import advisory_network, encounter


def acas_xu(data_folder: Path) -> tuple[gn.Network, gn.Slice]:
    return advisory_network(data_folder / "nets/ACASXU_run2a_1_1_batch_2000.onnx"), encounter()
