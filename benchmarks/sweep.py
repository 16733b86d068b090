"""Public calls and commands, on a usual input and on one ten times the size."""

import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib import pyplot

import glassnet as gn
from benchmarks.timing import figure, heading, row

ROWS = 3000


def _table(rows: int) -> tuple[pd.DataFrame, np.ndarray]:
    rng = np.random.default_rng(rows)
    x = pd.DataFrame(rng.lognormal(size=(rows, 12)), columns=list("abcdefghijkl"))
    x["town"] = rng.choice([f"town {i}" for i in range(30)], rows)
    x["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 999, rows), "D")
    return x, np.log(x.a * x.b).to_numpy() + rng.normal(0, 0.1, rows)


def _calls(scale: int, folder: Path) -> dict[str, Callable[[], Any]]:
    """`scale` multiplies the rows, or the parameters and so about the regions."""
    width, square = round(45 * scale**0.5), gn.Box([(-1, 1), (-1, 1)])
    x, y = gn.datasets.spiral(ROWS * scale, classes=3)
    net, grown = (gn.Network([2, n, n, n, 3], output="softmax", seed=1) for n in (45, width))
    grown.biases = [np.random.default_rng(0).normal(0, 0.3, len(b)) for b in grown.biases]
    line, found = gn.Slice.through([-1, 0], [1, 1]), gn.linear_regions(grown, square)
    history = gn.train(
        net, x[:99], y[:99], epochs=100 * scale, callback=(log := gn.HealthLog(x[:99], y[:99]))
    )
    frame, target = _table(ROWS * scale)
    frame.assign(y=target).to_csv(folder / "t.csv", index=False)
    model = gn.TableRegressor(random_state=0).fit(frame, target)
    mlp = gn.MLPClassifier((width, width), max_iter=1).fit(x, y)
    module = grown.to_torch()

    def fresh(name: str) -> Any:
        return vars(found).pop(name, None), getattr(found, name)

    def drawn(draw: Callable[..., Any], *arguments: Any) -> Callable[[], None]:
        return lambda: (
            np.ravel(draw(*arguments))[0].figure.savefig(folder / "f.png"),
            pyplot.close(),
        )

    return {
        "Network": lambda: gn.Network(grown.sizes),
        "net(x)": lambda: net(x),
        "trace": lambda: net.trace(x).contributions,
        "backprop": lambda: net.backprop(x, y),
        "train": lambda: gn.train(net, x, y),
        "check_gradients, 200 parameters": lambda: gn.check_gradients(
            grown, x[:9], y[:9], sample=200
        ),
        "gradient_paths": lambda: gn.gradient_paths(grown, x[0], y[0], (0, 0, 0)),
        "diagnose": lambda: gn.diagnose(net, x, y),
        "save": lambda: grown.save(folder / "n.safetensors"),
        "load": lambda: gn.load(folder / "n.safetensors"),
        "export to ONNX": lambda: gn.export(grown, folder / "n.onnx"),
        "load ONNX": lambda: gn.load(folder / "n.onnx"),
        "export to C": lambda: gn.export(grown, folder / "n.c"),
        "to_torch": grown.to_torch,
        "from_torch": lambda: gn.from_torch(module),
        "from_sklearn": lambda: gn.from_sklearn(mlp),
        "linear_regions": lambda: gn.linear_regions(grown, square),
        "regions.locate": lambda: found.locate(x),
        "regions.patterns": found.patterns,
        **{
            f"regions.{n}": lambda n=n: fresh(n)
            for n in ("edges", "decision", "extremes", "steepest")
        },
        "regions.save_geojson": lambda: found.save_geojson(folder / "r.geojson"),
        "local_region": lambda: gn.local_region(grown, x[0]),
        "plot.regions": drawn(gn.plot.regions, found),
        "plot.outputs": drawn(gn.plot.outputs, grown, square),
        "plot.contributions": drawn(gn.plot.contributions, grown, square),
        "plot.one_input": drawn(gn.plot.one_input, grown, line),
        "plot.network": drawn(gn.plot.network, grown),
        "plot.history": drawn(gn.plot.history, history),
        "plot.deltas": drawn(gn.plot.deltas, log),
        "MLP fit, 10 epochs": lambda: gn.MLPClassifier(max_iter=10).fit(x, y),
        "MLP fit, lbfgs": lambda: gn.MLPClassifier(solver="lbfgs", max_iter=10).fit(x, y),
        "read_table": lambda: gn.read_table(folder / "t.csv"),
        "table fit": lambda: gn.TableRegressor().fit(frame, target),
        "table predict": lambda: model.predict(frame),
        "table slopes": lambda: model.slopes(frame),
        "table importances": lambda: model.importances(frame, target),
        "table regions": lambda: model.regions("a", "b"),
        "table save and load": lambda: (model.save(folder / "m"), gn.load(folder / "m")),
        "explain": lambda: gn.explain(model, frame, target),
    }


COMMANDS = [
    "--help",
    "train t.csv -o m",
    "predict m t.csv",
    "explain m t.csv",
    "tune t.csv -o tuned --trials 3",
    "regions n.safetensors -o r.png",
    "export m m.onnx",
    "demo",
]


def _measure(call: Callable[[], Any]) -> tuple[float, float]:
    """Seconds, and the peak of what Python and NumPy allocate."""
    tracemalloc.start()
    call()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    start = time.perf_counter()
    call()
    return time.perf_counter() - start, peak


def _command(words: str, folder: Path, cache: str = "") -> float:
    start, environment = (
        time.perf_counter(),
        os.environ | ({"NUMBA_CACHE_DIR": cache} if cache else {}),
    )
    command = [sys.executable, "-m", "glassnet", *words.split()]
    subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
    return time.perf_counter() - start


def sweep() -> None:
    mpl.use("agg")
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as name:
        folders = [Path(name, str(scale)) for scale in (1, 10)]
        for folder in folders:
            folder.mkdir()
        usual, large = (_calls(int(folder.name), folder) for folder in folders)
        title = (
            f"Calls on {ROWS:,} rows or a 3 × 45 network, and on ten times the rows or parameters."
        )
        heading(title, "Call", "Usual, ms", "Ten times, ms", "Ratio", "Ten times, MB")
        for call in usual:
            (small, _), (big, memory) = _measure(usual[call]), _measure(large[call])
            row(
                call,
                figure(small, 1e3),
                figure(big, 1e3),
                f"{big / small:.1f}",
                figure(memory, 1e-6),
            )
        heading(
            "Commands, in seconds. Cold is with nothing compiled.",
            "Command",
            "Cold",
            "Usual",
            "Ten times",
        )
        for number, words in enumerate(COMMANDS):
            cold = _command(words, folders[0], str(Path(name, f"cache-{number}")))
            row(f"`{words}`", figure(cold), *(figure(_command(words, f)) for f in folders))
