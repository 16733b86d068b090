"""Slow learning. Follows Nielsen, *Neural Networks and Deep Learning*, chapters 2, 3 and 5."""

import matplotlib.pyplot as plt

import glassnet as gn

figure, (quadratic, entropy, layers) = plt.subplots(1, 3, figsize=(13, 3.6), layout="constrained")

# One sigmoid unit must learn to give 0 for the input 1. Under the quadratic cost δ carries the
# factor σ′(z), so the unit that starts more wrong, and saturated, learns more slowly at first.
# The cross-entropy's δ is just a − y: the bigger the error, the faster it learns.
for ax, loss in [(quadratic, "quadratic"), (entropy, "cross_entropy")]:
    for w, b in [(0.6, 0.9), (2.0, 2.0)]:
        unit, outputs = gn.Network.from_weights([[[w]]], [[b]], output="sigmoid", dtype="f4"), []
        for _ in range(300):
            outputs.append(unit(1).item())
            gn.train(unit, [1], [0], loss=loss, optimizer=gn.SGD(0.15), epochs=1)
        ax.plot(outputs, label=f"from w = {w}, b = {b}")
        print(f"{loss:13} from {outputs[0]:.2f}: {outputs[100]:.2f} after 100 epochs")
    ax.set(title=loss.replace("_", "-"), xlabel="epoch", ylabel="output (the target is 0)")
entropy.legend(frameon=False)

# By BP2, each layer back multiplies δ by another σ′, which is at most ¼. So δ vanishes.
x, y = gn.datasets.load_digits()
net = gn.Network([64, 30, 30, 30, 30, 10], "sigmoid", "sigmoid", init="scaled", seed=0)
log = gn.HealthLog(x, y, "cross_entropy")
gn.train(net, x, y, loss="cross_entropy", optimizer=gn.SGD(0.1), epochs=60, callback=log)
print(log[0])
gn.plot.deltas(log, ax=layers).set_title("four sigmoid layers")
figure.savefig("lesson-6.png", dpi=90)
