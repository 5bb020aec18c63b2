"""The `stic` command. A command's module imports heavy libraries only inside the command."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

import typer

from stic import __version__
from stic.errors import InputError

# Each is the function (or Typer group) of that name in the module of that name.
_COMMANDS = (
    "demo",
    "find",
    "classify",
    "batch",
    "export",
    "measure",
    "train",
    "evaluate",
    "experiment",
    "phantom",
    "info",
    "convert",
    "view",
    "video",
)
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def _application(arguments: Sequence[str]) -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

    @app.callback(invoke_without_command=True)
    def stic(version: bool = typer.Option(False, "--version", help="Print the version.")) -> None:
        """Find the standard views in 4D fetal cardiac ultrasound. Research software, not a medical device."""
        if version:
            print(__version__)
            raise typer.Exit

    for name in [name for name in _COMMANDS if name in arguments[:1]] or _COMMANDS:
        command = getattr(import_module(f"{__name__}.{name}"), name)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command and exit: 0 done, 1 part of a batch failed, 2 a wrong call or an unusable input."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a console may lack a file name's letters
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    if arguments[:1] not in (["train"], ["evaluate"], ["experiment"]):
        # The others use small matrices, on which BLAS's threads cost more than they give.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects and no garbage. Searching them for it, then and at exit, costs a fifth of a run.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    try:
        _application(arguments)(arguments, prog_name="stic")
    except InputError as error:
        print(f"stic: {error}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        print(
            f"stic: {where}{error.strerror or error}. Check the path, its permissions and the free space.",
            file=sys.stderr,
        )
        sys.exit(2)
