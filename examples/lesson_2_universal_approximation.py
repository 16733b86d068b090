"""Universal approximation. Follows Prince, *Understanding Deep Learning*, chapter 3.

Each unit adds a joint. With enough of them, straight pieces can follow any continuous function on
a bounded interval as closely as you like.
"""

import matplotlib.pyplot as plt
import numpy as np

import glassnet as gn

x = np.linspace(-1, 1, 1000)
y = np.sin(5 * x) + np.abs(x - 0.3)
figure, (fits, errors, counts) = plt.subplots(1, 3, figsize=(13, 3.6), layout="constrained")
fits.plot(x, y, color="0.8", linewidth=5, label="the function")

widths, worst, regions = [2, 4, 8, 16, 32, 64, 128], [], []
for width in widths:
    # The theorem says that good weights exist, not that training finds them. So spread the joints.
    net = gn.Network([1, width, 1], seed=0)
    net.weights[0][:, 0] = np.resize([1, -1], width)
    net.biases[0] = -net.weights[0][:, 0] * np.linspace(-1, 1, width + 2)[1:-1]
    gn.train(net, x, y, optimizer=gn.Adam(gn.schedules.Cosine(0.02, 3000)), epochs=3000)
    worst.append(np.abs(net(x)[:, 0] - y).max())
    regions.append(len(gn.linear_regions(net, (-1, 1))))
    print(f"{width:4} units: {regions[-1]:4} regions, largest error {worst[-1]:.4f}")
    if width in (2, 4, 16):
        fits.plot(x, net(x), label=f"{width} units")

fits.set(xlabel="$x$", ylabel="$y$")
fits.legend(frameon=False)
errors.loglog(widths, worst, "o-")
errors.set(xlabel="hidden units", ylabel="largest error")
counts.loglog(widths, np.add(widths, 1), "--", color="0.5", label="the most possible")
counts.loglog(widths, regions, "o-", label="after training")
counts.set(xlabel="hidden units", ylabel="regions")
counts.legend(frameon=False)
figure.savefig("lesson-2.png", dpi=90)
