"""`gn.MLPClassifier` and `gn.MLPRegressor` beside scikit-learn's, all at their defaults."""

import copy
import warnings
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn import datasets, neural_network
from sklearn.exceptions import ConvergenceWarning

import glassnet as gn
from benchmarks.real_tables import Split, encoder, real_tables, split
from benchmarks.timing import figure, heading, lead, race, row

LIBRARIES = {"scikit-learn": neural_network, "glassnet": gn}


def _tables() -> dict[str, Split]:
    tables = {}
    for name in ("iris", "diabetes", "breast_cancer", "digits"):
        x, y = getattr(datasets, f"load_{name}")(return_X_y=True)
        tables[name] = split(pd.DataFrame(x), y, classifies=name != "diabetes")
    return tables | real_tables()


def _encoded(table: Split, dtype: str) -> Split:
    fitted = encoder().fit(table.x)
    x, test_x = (np.ascontiguousarray(fitted.transform(part), dtype) for part in table[:3:2])
    y, test_y = table.y, table.test_y
    if not table.classifies:
        y, test_y = (
            ((part - table.y.mean()) / table.y.std()).astype(dtype) for part in (y, test_y)
        )
    return Split(x, y, test_x, test_y, table.classifies)


def _race(models: dict[str, Any], method: str, *arguments: Any) -> dict[str, np.ndarray]:
    return race({who: partial(getattr(m, method), *arguments) for who, m in models.items()}, 3)


def mlps() -> None:
    warnings.simplefilter("ignore", ConvergenceWarning)
    tables = _tables()
    for dtype in ("float64", "float32"):
        title = f"MLPs on {dtype}. Pairs are scikit-learn / glassnet; partial_fit has 200 rows."
        heading(
            title,
            "Table",
            "Shape",
            "Test error",
            "Epochs",
            "fit, ms",
            "fit",
            "predict",
            "partial_fit",
        )
        leads = []
        for name, table in tables.items():
            table = _encoded(table, dtype)
            kind = "MLPClassifier" if table.classifies else "MLPRegressor"
            models = {
                who: getattr(module, kind)(random_state=0) for who, module in LIBRARIES.items()
            }
            fits = _race(models, "fit", table.x, table.y)
            predictions = _race(models, "predict", table.test_x)
            steps = _race(copy.deepcopy(models), "partial_fit", table.x[:200], table.y[:200])
            leads.append([lead(times) for times in (fits, predictions, steps)])
            pairs = [
                [f"{table.error(model.predict(table.test_x)):.3f}" for model in models.values()],
                [str(model.n_iter_) for model in models.values()],
                [figure(seconds, 1e3) for seconds in fits.values()],
            ]
            shape = "{:,} × {}".format(*table.x.shape)
            row(name, shape, *map(" / ".join, pairs), *(f"{ratio:.1f}×" for ratio in leads[-1]))
        means = np.exp(np.log(leads).mean(axis=0))
        row("Geometric mean", "", "", "", "", *(f"{ratio:.1f}×" for ratio in means))
