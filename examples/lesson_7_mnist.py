"""The MNIST results of Nielsen, *Neural Networks and Deep Learning*, chapters 1, 3 and 5.

    python lesson_7_mnist.py FOLDER [SEEDS]

FOLDER holds MNIST's four IDX files. As in the book, the first 50,000 images are for training and
the next 10,000 for validation, in batches of 10.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np

import glassnet as gn

# Hidden layers, cost, starting weights, η, λ, what it is scored on, and the book's accuracy.
RUNS = [
    ([30], "quadratic", "normal", 3.0, 0, "test", 95.42),
    ([100], "quadratic", "normal", 3.0, 0, "test", 96.59),
    ([30], "cross_entropy", "normal", 0.5, 0, "test", 95.49),
    ([100], "cross_entropy", "normal", 0.5, 0, "test", 96.82),
    ([30], "cross_entropy", "normal", 0.5, 5, "test", 96.49),
    ([100], "cross_entropy", "normal", 0.5, 5, "validation", 97.92),
    ([30], "cross_entropy", "scaled", 0.1, 5, "validation", 96.48),
    ([30, 30], "cross_entropy", "scaled", 0.1, 5, "validation", 96.90),
    ([30, 30, 30], "cross_entropy", "scaled", 0.1, 5, "validation", 96.57),
    ([30, 30, 30, 30], "cross_entropy", "scaled", 0.1, 5, "validation", 96.53),
]
if len(sys.argv) < 2:
    sys.exit(__doc__)
x, y = gn.datasets.load_idx(sys.argv[1], "train")
SETS = {"test": gn.datasets.load_idx(sys.argv[1], "test"), "validation": (x[50_000:], y[50_000:])}
SEEDS = range(int(sys.argv[2]) if len(sys.argv) > 2 else 3)


def best_accuracy(hidden, loss, init, eta, lambda_, scored_on, seed):
    """At the best of 30 epochs, which is what the book mostly reports."""
    net = gn.Network([784, *hidden, 10], "sigmoid", "sigmoid", init=init, seed=seed)
    (images, labels), scores = SETS[scored_on], []
    gn.train(
        net,
        x[:50_000],
        y[:50_000],
        loss=loss,
        optimizer=gn.SGD(eta, l2=lambda_ / 50_000),
        epochs=30,
        batch_size=10,
        callback=lambda net, _: scores.append(100 * np.mean(net(images).argmax(axis=1) == labels)),
    )
    return max(scores)


figure, ax = plt.subplots(figsize=(9, 4.4), layout="constrained")
for *settings, published in RUNS:
    name = f"{'-'.join(map(str, settings[0]))}, {settings[1]}, {settings[2]}, λ = {settings[4]}"
    ours = [best_accuracy(*settings, seed) for seed in SEEDS]
    print(f"{name:45} book {published:.2f}, ours", *(f"{score:.2f}" for score in ours), flush=True)
    dots = ax.scatter(ours, [name] * len(ours), color="#0072B2", alpha=0.7)
    mark = ax.scatter(published, name, 180, "#D55E00", marker="|")
ax.set(xlabel="accuracy (%)")
ax.invert_yaxis()
ax.legend(
    [dots, mark], ["glassnet, a dot for each seed", "the book"], frameon=False, loc="lower left"
)
figure.savefig("lesson-7.png", dpi=90)
