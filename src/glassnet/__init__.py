"""Dense neural networks that train in a blink and hide nothing."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from glassnet import datasets, plot
    from glassnet.analysis.diagnostics import HealthLog, diagnose
    from glassnet.analysis.gradient_check import check_gradients
    from glassnet.analysis.paths import gradient_paths
    from glassnet.estimators.classifier import MLPClassifier
    from glassnet.estimators.regressor import MLPRegressor
    from glassnet.estimators.tables import TableClassifier, TableRegressor
    from glassnet.formats import export, from_torch, load
    from glassnet.formats.sklearn_reader import from_sklearn
    from glassnet.formats.tables import read_table
    from glassnet.model_file import ModelFileError
    from glassnet.network import Network
    from glassnet.regions.counting import folded_regions, max_shallow_regions
    from glassnet.regions.domains import Box, Slice
    from glassnet.regions.finding import TooManyRegionsError, linear_regions
    from glassnet.regions.local import local_region
    from glassnet.regions.result import Region, Regions
    from glassnet.report import explain
    from glassnet.trace import Gradients, Trace
    from glassnet.training import schedules
    from glassnet.training.history import DivergenceError, History
    from glassnet.training.loop import train
    from glassnet.training.optimizers import SGD, Adam

__version__ = "0.1.0"

__all__ = [
    "SGD",
    "Adam",
    "Box",
    "DivergenceError",
    "Gradients",
    "HealthLog",
    "History",
    "MLPClassifier",
    "MLPRegressor",
    "ModelFileError",
    "Network",
    "Region",
    "Regions",
    "Slice",
    "TableClassifier",
    "TableRegressor",
    "TooManyRegionsError",
    "Trace",
    "check_gradients",
    "datasets",
    "diagnose",
    "explain",
    "export",
    "folded_regions",
    "from_sklearn",
    "from_torch",
    "gradient_paths",
    "linear_regions",
    "load",
    "local_region",
    "max_shallow_regions",
    "plot",
    "read_table",
    "schedules",
    "train",
]

# Each name is imported when it is first used, so `import glassnet` and `--help` are instant.
_MODULES = {"datasets": "datasets", "plot": "plot", "schedules": "training.schedules"}
_HOMES = {
    "Adam": "training.optimizers",
    "DivergenceError": "training.history",
    "Gradients": "trace",
    "HealthLog": "analysis.diagnostics",
    "History": "training.history",
    "MLPClassifier": "estimators.classifier",
    "MLPRegressor": "estimators.regressor",
    "ModelFileError": "model_file",
    "Network": "network",
    "Box": "regions.domains",
    "Slice": "regions.domains",
    "linear_regions": "regions.finding",
    "TooManyRegionsError": "regions.finding",
    "Regions": "regions.result",
    "Region": "regions.result",
    "local_region": "regions.local",
    "max_shallow_regions": "regions.counting",
    "folded_regions": "regions.counting",
    "SGD": "training.optimizers",
    "TableClassifier": "estimators.tables",
    "TableRegressor": "estimators.tables",
    "read_table": "formats.tables",
    "Trace": "trace",
    "check_gradients": "analysis.gradient_check",
    "diagnose": "analysis.diagnostics",
    "gradient_paths": "analysis.paths",
    "explain": "report",
    "export": "formats",
    "from_sklearn": "formats.sklearn_reader",
    "from_torch": "formats",
    "load": "formats",
    "train": "training.loop",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name in _MODULES:
            value = import_module(f"glassnet.{_MODULES[name]}")
        elif name in _HOMES:
            value = getattr(import_module(f"glassnet.{_HOMES[name]}"), name)
        else:
            raise AttributeError(f"module 'glassnet' has no attribute {name!r}")
        globals()[name] = value
        return value

    def __dir__() -> list[str]:
        return __all__
