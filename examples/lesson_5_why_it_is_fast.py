"""Why backpropagation is fast. Follows Nielsen, *Neural Networks and Deep Learning*, chapter 2.

Finite differences run the network twice for each parameter. Backpropagation gets every parameter's
gradient from one pass forward and one back.
"""

import matplotlib.pyplot as plt

import glassnet as gn

x, y = gn.datasets.peaks(32)
checks = {}
for width in (2, 4, 8, 16, 32, 64):
    net = gn.Network([2, width, width, 1], "tanh", seed=0)
    checks[net.parameter_count] = check = gn.check_gradients(net, x, y)
    assert check.passed
print(check)

figure, ax = plt.subplots(figsize=(6, 3.6), layout="constrained")
ax.loglog(
    list(checks), [c.numeric_seconds for c in checks.values()], "o-", label="finite differences"
)
ax.loglog(
    list(checks), [c.backprop_seconds for c in checks.values()], "o-", label="backpropagation"
)
ax.set(xlabel="parameters", ylabel="seconds for one gradient")
ax.legend(frameon=False)
figure.savefig("lesson-5.png", dpi=90)
