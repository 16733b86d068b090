"""What the writers of ONNX and C need to know about a model."""

from typing import NamedTuple

from glassnet.network import Network
from glassnet.tabular.encoding import Encoding


class Exported(NamedTuple):
    net: Network
    input_names: tuple[str, ...] = ()
    class_names: tuple[str, ...] = ()
    ends_in_exp: bool = False
    """Whether the predictions are exp of the network's outputs, as with the Poisson loss."""
    encoding: Encoding | None = None
    """For a table model, how raw columns become the network's inputs."""


def describe(model: object) -> Exported:
    if isinstance(model, Network):
        model.require_finite()
        return Exported(model)
    if table := getattr(model, "model_", None):
        classes = tuple(map(str, table.classes))
        return Exported(table.average(), class_names=classes, encoding=table.encoding)
    if not hasattr(model, "fit"):
        raise ValueError(
            f"export takes a Network or a fitted model, but it is given a {type(model).__name__}"
        )
    from glassnet.formats import sklearn_reader

    net, mlp = sklearn_reader.read(model)
    return Exported(
        net,
        tuple(map(str, getattr(model, "feature_names_in_", ()))),
        tuple(map(str, getattr(mlp, "classes_", ()))),
        sklearn_reader.has_exp_output(mlp),
    )
