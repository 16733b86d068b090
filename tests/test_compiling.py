import os
import shutil
from pathlib import Path

import pytest

import glassnet

COUNT_COMPILATIONS = """if True:
    import glassnet as gn
    from numba.core import event
    with event.install_recorder("numba:compile") as compilations:
        {}
    print(len(compilations.buffer))
"""
SHUFFLE = (
    "import numpy, glassnet.kernels.shuffling as s; s.fill_order(numpy.empty(3, 'u4'), 3, 0, 0)"
)


@pytest.fixture
def install(tmp_path):
    """A copy of the package with nothing compiled, and the environment that uses it."""
    package = tmp_path / "glassnet"
    shutil.copytree(Path(glassnet.__file__).parent, package, ignore=lambda *_: ["__pycache__"])
    home = tmp_path / "home"
    folders = {"PYTHONPATH": tmp_path, "HOME": home, "XDG_CACHE_HOME": home, "NUMBA_CACHE_DIR": ""}
    return package, {name: str(folder) for name, folder in folders.items()}


def compiles(python, statement, env):
    result = python("-c", COUNT_COMPILATIONS.format(statement), env=env)
    did_compile = int(result.stdout) > 0
    assert ("compiling kernels" in result.stderr) == did_compile
    return did_compile


def test_importing_loads_nothing_heavy(python):
    script = """if True:
        import sys, glassnet as gn, glassnet.cli
        gn.Network([2, 3, 1]).backprop([[1, 2]], [1]), gn.Adam(), gn.load, gn.datasets.xor(), gn.Box
        print(sorted({"numba", "llvmlite", "sklearn", "scipy", "matplotlib"} & set(sys.modules)))
    """
    assert python("-c", script).stdout == "[]\n"
    assert all(getattr(glassnet, name) for name in glassnet.__all__)


def test_only_an_edit_compiles_again(python, install):
    package, env = install
    first = "gn.train(gn.Network([2, 3, 1]), *gn.datasets.xor())"
    other = (
        "net = gn.Network([1, 70, 9, 4], 'gelu', 'softmax'); x, _ = gn.datasets.wave(); net(x); "
        "gn.train(net, x, [1] * 200, optimizer=gn.SGD(0.1, 0.9), dropout=0.1, threads=2)"
    )
    assert compiles(python, first, env)
    assert not compiles(python, other, env)

    definitions = package / "activations.py"
    definitions.write_bytes(definitions.read_bytes().replace(b"LEAK = 0.01", b"LEAK = 0.25"))
    leaky = (
        "assert gn.Network.from_weights([[[1]]], [[0]], output='leaky_relu', dtype='f4')(-4) == -1"
    )
    assert compiles(python, leaky, env)

    with (package / "kernels" / "target.py").open("a") as file:
        file.write("# An edit to a file that defines no compiled function.\n")
    assert compiles(python, SHUFFLE, env)


@pytest.mark.skipif(os.name != "posix", reason="the user's cache folder is found differently")
@pytest.mark.parametrize("has_home", [True, False])
def test_a_read_only_install(python, install, has_home):
    package, env = install
    # Permissions would not stop root, but a file in a folder's place does.
    for folder in [package, *(path for path in package.rglob("*") if path.is_dir())]:
        (folder / "__pycache__").touch()
    if not has_home:
        Path(env["HOME"]).touch()
    assert compiles(python, SHUFFLE, env)
    assert compiles(python, SHUFFLE, env) != has_home
