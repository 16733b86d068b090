"""`glassnet demo`."""

import glassnet as gn


def demo() -> None:
    """Train on the handwritten digits that come with scikit-learn. Nothing is downloaded."""
    x, y = gn.datasets.load_digits("train")
    test_x, test_y = gn.datasets.load_digits("test")
    net = gn.Network([64, 128, 10], output="softmax", seed=0)
    gn.train(net.copy(), x, y, epochs=1)  # So that the time below is training's, not compiling's.
    epochs = 60
    optimizer = gn.Adam(gn.schedules.Cosine(0.01, epochs))
    history = gn.train(net, x, y, optimizer=optimizer, epochs=epochs, dropout=0.2)
    accuracy = (net(test_x).argmax(axis=1) == test_y).mean()
    print(net)
    print(f"Trained for {epochs} epochs on {len(x):,} digits in {history.seconds * 1e3:.0f} ms.")
    print(f"Accuracy on {len(test_x)} digits that it has not seen: {accuracy:.1%}")
