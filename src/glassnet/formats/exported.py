"""Any kind of model as a network and its names, for exports and reports."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

from glassnet.network import Network

if TYPE_CHECKING:
    from glassnet.tabular.encoding import Encoding
    from glassnet.tabular.model import TableModel


class Exported(NamedTuple):
    net: Network
    input_names: tuple[str, ...] = ()
    class_names: tuple[str, ...] = ()
    ends_in_exp: bool = False
    """Whether the predictions are exp of the network's outputs, as with the Poisson loss."""
    encoding: Encoding | None = None
    """For a table model, how raw columns become the network's inputs."""


def table_model_of(model: Any) -> TableModel | None:
    """What a table estimator has learnt, or None for another kind of estimator."""
    from glassnet.tabular.model import TableModel

    if isinstance(model, TableModel):
        return model
    if not hasattr(model, "fit"):
        raise ValueError(f"a Network or a fitted model is needed, not a {type(model).__name__}")
    from glassnet.estimators.tables import TableEstimator

    if any(isinstance(step, TableEstimator) for _, step in getattr(model, "steps", [])):
        raise ValueError(
            "give the table model itself, as pipeline[-1], and the rows as it gets them"
        )
    return model._model if isinstance(model, TableEstimator) else None


def describe(model: object) -> Exported:
    if isinstance(model, Exported):
        return model
    if isinstance(model, Network):
        model.require_finite()
        return Exported(model)
    if table := table_model_of(model):
        classes = tuple(map(str, table.classes))
        return Exported(table.average(), class_names=classes, encoding=table.encoding)
    from glassnet.formats import sklearn_reader

    net, mlp = sklearn_reader.read(model)
    return Exported(
        net,
        tuple(map(str, getattr(model, "feature_names_in_", ()))),
        tuple(map(str, getattr(mlp, "classes_", ()))),
        sklearn_reader.has_exp_output(mlp),
    )
