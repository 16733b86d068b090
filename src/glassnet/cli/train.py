"""`glassnet train`."""

import re
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import glassnet as gn
from glassnet.checks import look_up
from glassnet.cli.output import require_writable

MAX_CLASSES = 100_000


def train(
    folder: Annotated[Path, Argument(help="A folder of IDX files, such as MNIST's.")],
    model: Annotated[Path, Option("--out", "-o", metavar="MODEL", help="The file to write.")],
    layers: Annotated[
        str, Option(metavar="SIZES", help="Units in each hidden layer, such as 30 or 256,128.")
    ] = "128",
    activation: Annotated[str, Option(help="Of the hidden layers.")] = "relu",
    output: Annotated[
        str | None,
        Option(
            help="The last layer's activation. [default: sigmoid after sigmoid layers, "
            "otherwise softmax]"
        ),
    ] = None,
    init: Annotated[str, Option(help="auto, he, glorot, normal or scaled.")] = "auto",
    loss: Annotated[str, Option(help="cross_entropy, quadratic, absolute or huber.")] = (
        "cross_entropy"
    ),
    optimizer: Annotated[
        str, Option("--optimizer", "--optimiser", help="adam, sgd, momentum or nesterov.")
    ] = "adam",
    rate: Annotated[
        float | None, Option(help="The learning rate. [default: 0.001 for adam, otherwise 0.05]")
    ] = None,
    batch: Annotated[int, Option("--batch", "--batch-size", min=1, help="Rows in a step.")] = 64,
    epochs: Annotated[int, Option(min=1, help="Passes through the data.")] = 10,
    dropout: Annotated[float, Option(help="The chance that a hidden unit is silenced.")] = 0.0,
    l2: Annotated[float, Option(help="The strength of the penalty on the weights.")] = 0.0,
    rows: Annotated[int | None, Option(min=1, help="Use only this many first rows.")] = None,
    seed: Annotated[int, Option(min=0, help="Fixes the whole run.")] = 0,
    threads: Annotated[int | None, Option(min=1, help="[default: as many as help]")] = None,
) -> None:
    """Train a classifier, report its accuracy and save it."""
    require_writable(model)
    hidden = _sizes(layers)
    sgd_rate = 0.05 if rate is None else rate
    optimizers = {
        "adam": gn.Adam(1e-3 if rate is None else rate, l2=l2),
        "sgd": gn.SGD(sgd_rate, l2=l2),
        "momentum": gn.SGD(sgd_rate, 0.9, l2=l2),
        "nesterov": gn.SGD(sgd_rate, 0.9, nesterov=True, l2=l2),
    }
    chosen = look_up("optimizer", optimizer, optimizers)

    x, y = gn.datasets.load_idx(folder, "train")
    try:
        part, (test_x, test_y) = "test", gn.datasets.load_idx(folder, "test")
    except FileNotFoundError as error:
        print(f"{error}, so the accuracy is on the training images.")
        part, test_x, test_y = "training", x[:rows], y[:rows]
    if test_x.shape[1] != x.shape[1]:
        raise ValueError(
            f"the test images have {test_x.shape[1]} pixels, but the training images {x.shape[1]}"
        )
    classes = max(2, int(y.max()) + 1)
    if classes > MAX_CLASSES:
        raise ValueError(f"the labels go up to {y.max():,}; the limit is {MAX_CLASSES:,} classes")
    x, y = x[:rows], y[:rows]

    output = output or ("sigmoid" if activation.lower() == "sigmoid" else "softmax")
    net = gn.Network([x.shape[1], *hidden, classes], activation, output, init=init, seed=seed)
    print(f"{len(x):,} images of {x.shape[1]:,} pixels, in {classes:,} classes\n{net}", flush=True)
    history = gn.train(
        net,
        x,
        y,
        loss=loss,
        optimizer=chosen,
        epochs=epochs,
        batch_size=batch,
        dropout=dropout,
        seed=seed,
        threads=threads,
        progress=True,
    )
    net.save(model)
    right = int((net(test_x).argmax(axis=1) == test_y).sum())
    print(f"Epochs: {epochs}, in {history.seconds:.2f} s; final loss {history.loss[-1]:.4g}")
    print(f"Accuracy on {len(test_y):,} {part} images: {right / len(test_y):.2%}\nSaved {model}")


def _sizes(text: str) -> list[int]:
    sizes = re.split(r"\s*[,x\s-]\s*", text.strip(" []()")) if text.strip() else []
    if not all(size.isdecimal() and int(size) > 0 for size in sizes):
        raise ValueError(f"--layers must be sizes such as 30 or 256,128, but it is {text!r}")
    return [int(size) for size in sizes]
