"""The `glassnet` command. Commands import what they need when they run, so help is instant."""

import atexit
import gc
import sys
from typing import Annotated

import typer

import glassnet
from glassnet.cli.demo import demo
from glassnet.cli.explain import explain
from glassnet.cli.export import export
from glassnet.cli.play import play
from glassnet.cli.predict import predict
from glassnet.cli.regions import regions
from glassnet.cli.train import train
from glassnet.cli.tune import tune

app = typer.Typer(
    help=glassnet.__doc__,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(demo)
app.command()(train)
app.command()(predict)
app.command()(tune)
app.command()(regions)
app.command()(explain)
app.command()(export)
app.command()(play)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"glassnet {glassnet.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    """Run the command. Whatever the user can put right is reported in a line, with no traceback."""
    # Collecting garbage would take much of a short run, during imports and at exit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    try:
        app(prog_name="glassnet")
    except OSError as error:
        sys.exit(f"glassnet: {f'{error.filename}: {error.strerror}' if error.filename else error}")
    except (ValueError, ArithmeticError, MemoryError, ModuleNotFoundError) as error:
        sys.exit(f"glassnet: {error or 'out of memory'}")
