"""How good predictions are. With classes, `outputs` has a probability for each."""

import numpy as np

from glassnet.arrays import Array


def scores_of(classes: Array, outputs: Array, y: Array) -> dict[str, float]:
    """A class that the model never saw counts as a miss. Several targets' scores are averaged."""
    if len(classes):
        is_class = y.reshape(-1, 1) == classes
        accuracy = is_class[np.arange(len(y)), outputs.argmax(axis=1)].mean()
        log_loss = -np.log(np.maximum((outputs * is_class).sum(axis=1), 1e-15)).mean()
        return {"accuracy": float(accuracy), "log_loss": float(log_loss) + 0.0}
    y = y.astype(np.float64).reshape(outputs.shape)
    size = np.maximum(np.abs(y).max(axis=0), 1e-300)  # So that no square overflows.
    missed, spread = (((outputs - y) / size) ** 2).mean(axis=0), (y / size).var(axis=0)
    r2 = 1 - missed / np.where(spread > 0, spread, 1)
    return {"RMSE": float((size * np.sqrt(missed)).mean()), "R2": float(r2.mean())}


def loss_of(classes: Array, outputs: Array, y: Array) -> float:
    """The log loss, or the mean squared error over the targets' variance."""
    scores = scores_of(classes, outputs, y)
    return scores["log_loss"] if len(classes) else 1 - scores["R2"]


def baseline_for(classes: Array, y: Array, rows: int) -> Array:
    """The outputs of a model that knows only these targets' mean, or their classes' shares."""
    guess = (y.reshape(-1, 1) == classes if len(classes) else y.reshape(len(y), -1)).mean(axis=0)
    return np.broadcast_to(guess, (rows, len(guess)))
