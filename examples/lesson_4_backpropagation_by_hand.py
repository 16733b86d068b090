"""Backpropagation by hand. Follows Nielsen, *Neural Networks and Deep Learning*, chapter 2."""

import matplotlib.pyplot as plt
import numpy as np

import glassnet as gn

weights = [[[0.5, -1.0], [1.5, 0.25]], [[1.0, -2.0], [0.5, 1.0]], [[2.0, -1.5]]]
net = gn.Network.from_weights(weights, [[0.1, -0.2], [0.0, 0.3], [0.2]], "sigmoid", "sigmoid")
x, y = np.array([1.0, 0.5]), np.array([0.0])
found = net.backprop(x, y, "quadratic")

# δ is how fast the cost moves when one unit's z is nudged. Nudging its bias does just that.
nudged = net.copy()
nudged.biases[0][1] += 1e-6
effect = (nudged.backprop(x, y).cost - found.cost) / 1e-6
print(f"Nudging z moves the cost at the rate {effect:.6f}, and δ is {found.delta[0][0, 1]:.6f}")

# The four equations. For a sigmoid, σ′(z) = a (1 − a).
a = [x, *(layer[0] for layer in found.trace.a)]
delta = (a[3] - y) * a[3] * (1 - a[3])  # BP1: δ = ∇a C ⊙ σ′(z)
for l in (2, 1, 0):
    assert np.allclose(found.biases[l], delta)  # BP3: ∂C/∂b = δ
    assert np.allclose(found.weights[l], np.outer(delta, a[l]))  # BP4: ∂C/∂W[j, k] = a[k] δ[j]
    print(f"Layer {l + 1}: δ = {delta.round(5)}")
    delta = (net.weights[l].T @ delta) * a[l] * (1 - a[l])  # BP2: δ = (Wᵀ δ) ⊙ σ′(z)

# A weight reaches the cost along every path from its unit. BP2's sums add those paths up.
print(gn.gradient_paths(net, x, y, weight=(0, 1, 0)))

figure, (forward, backward) = plt.subplots(1, 2, figsize=(13, 2.8), layout="constrained")
gn.plot.network(net, x, ax=forward)
gn.plot.network(net, x, y, ax=backward)
figure.savefig("lesson-4.png", dpi=90)
