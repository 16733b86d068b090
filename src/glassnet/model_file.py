"""glassnet's own model file: safetensors, described by JSON. docs/file-format.md specifies it."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import safetensors
import safetensors.numpy

from glassnet.arrays import Array
from glassnet.atomic import write_atomically

FORMAT_VERSION = 1


class ModelFileError(ValueError):
    """A file is not a model that glassnet can open."""


class Contents(NamedTuple):
    weights: Sequence[Array]
    biases: Sequence[Array]
    activations: Sequence[str]
    output: str


def write(path: str | os.PathLike[str], contents: Contents) -> None:
    tensors = {f"weights.{l}": w for l, w in enumerate(contents.weights)}
    tensors |= {f"biases.{l}": b for l, b in enumerate(contents.biases)}
    description = {
        "format_version": FORMAT_VERSION,
        "kind": "network",
        "activations": contents.activations,
        "output": contents.output,
    }
    content = safetensors.numpy.save(tensors, {"glassnet": json.dumps(description)})
    write_atomically(path, [content])


def read(path: str | os.PathLike[str]) -> Contents:
    """What the file holds. Whether that makes a network is for `Network.from_weights` to say."""
    Path(path).open("rb").close()  # safetensors' own errors for this do not name the cause.
    try:
        with safetensors.safe_open(path, framework="numpy") as file:
            activations, output = _description(path, file.metadata() or {})
            layers = range(len(activations) + 1)
            names = [f"{kind}.{l}" for kind in ("weights", "biases") for l in layers]
            if unmatched := set(names) ^ set(file.keys()):
                raise ModelFileError(
                    f"{path} is damaged: its tensors do not match its {len(layers)} layers "
                    f"(see {min(unmatched)!r})"
                )
            if {file.get_slice(name).get_dtype() for name in names} not in [{"F32"}, {"F64"}]:
                raise ModelFileError(f"{path} is damaged: its tensors are not all F32 or all F64")
            tensors = [file.get_tensor(name) for name in names]
    except safetensors.SafetensorError as error:
        raise ModelFileError(
            f"{path} is not a glassnet model, or has been cut short ({error})"
        ) from None
    return Contents(tensors[: len(layers)], tensors[len(layers) :], activations, output)


def _description(path: object, metadata: dict[str, str]) -> tuple[list[str], str]:
    if "glassnet" not in metadata:
        raise ModelFileError(f"{path} is a safetensors file, but not one that glassnet wrote")
    try:
        description = json.loads(metadata["glassnet"])
    except (ValueError, RecursionError):
        description = None
    match description:
        case {"format_version": int(version)} if version > FORMAT_VERSION:
            raise ModelFileError(
                f"{path} has format version {version}, and this glassnet reads up to "
                f"{FORMAT_VERSION}; upgrade glassnet"
            )
        case {
            "format_version": 1,
            "kind": "network",
            "activations": list(activations),
            "output": str(output),
        }:
            return activations, output
    raise ModelFileError(f"{path} is damaged: its description cannot be read")
