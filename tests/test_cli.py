import re

import numpy as np
import pytest
from idx_files import write_idx

import glassnet as gn


@pytest.fixture
def command(python, tmp_path):
    return lambda *arguments, **options: python(
        "-m", "glassnet", *arguments, cwd=tmp_path, **options
    )


@pytest.fixture
def folder(tmp_path, rng):
    labels = rng.integers(0, 4, 300).astype(np.uint8)
    images = (np.eye(4)[labels] * 200 + rng.integers(0, 50, (300, 4))).astype(np.uint8)
    write_idx(tmp_path, "train", images.reshape(-1, 2, 2), labels)
    return tmp_path


def percentage(text):
    return float(re.search(r"Accuracy.* ([\d.]+)%", text)[1])


def test_demo(command):
    assert percentage(command("demo").stdout) > 97


def test_version(command):
    assert command("--version").stdout == f"glassnet {gn.__version__}\n"


def test_the_flags_give_what_python_gives(command, folder):
    flags = "--layers 9,5 --activation tanh --loss quadratic --optimiser momentum --rate 0.2"
    flags += " --batch 7 --epochs 4 --seed 3 --rows 250 --l2 0.001"
    result = command("train", folder, "-o", "m.safetensors", *flags.split())
    assert "the accuracy is on the training images" in result.stdout
    assert percentage(result.stdout) == 100
    x, y = gn.datasets.load_idx(folder)
    net = gn.Network([4, 9, 5, 4], "tanh", "softmax", seed=3)
    options = {"loss": "quadratic", "batch_size": 7, "epochs": 4, "seed": 3}
    gn.train(net, x[:250], y[:250], optimizer=gn.SGD(0.2, 0.9, l2=0.001), **options)
    assert (gn.load(folder / "m.safetensors").storage == net.storage).all()


def test_nielsens_run(command, data_folder):
    flags = "--layers 30 --activation sigmoid --init normal --loss quadratic --optimizer sgd"
    flags += " --rate 3 --batch 10 --epochs 30 --rows 50000"
    result = command("train", data_folder / "mnist", "-o", "m.safetensors", *flags.split())
    assert percentage(result.stdout) > 94.3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("nowhere -o old", "nowhere: No such file"),
        (". -o nowhere/model", "nowhere: No such file"),
        (". -o .", "Is a directory"),
        (". -o old --layers big", "--layers must be sizes"),
        (". -o old --activation swish", "unknown hidden activation"),
        (". -o old --optimizer lion", "unknown optimizer"),
        (". -o old --optimizer sgd --rate 1e20", "diverged in epoch 1"),
    ],
)
def test_errors_are_one_line_and_spare_the_old_model(command, folder, arguments, message):
    (folder / "old").write_text("old model")
    result = command("train", *arguments.split(), check=False)
    assert result.returncode == 1
    assert message in result.stderr.splitlines()[-1]
    assert "Traceback" not in result.stderr
    assert (folder / "old").read_text() == "old model"
