"""The Typer application and the program's entry point."""

import atexit
import gc
import importlib
import sys
from typing import Annotated

import typer

from oncobench import __version__
from oncobench._logging import install_handler
from oncobench.cli.command import RepeatAwareCommand
from oncobench.errors import OncobenchError

COMMANDS = (
    "sweep",
    "leaderboard",
    "verdict",
    "genes",
    "splits",
    "report",
    "ui",
    "sync",
    "compare",
    "merge",
    "list",
    "describe",
    "fetch",
    "import",
    "audit",
    "subtypes",
    "reproduce",
    "fit",
    "predict",
    "validate",
    "new",
    "check",
)

app = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print(f"oncobench {__version__}")
        raise typer.Exit


@app.callback()
def _configure_program(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Nested cross-validation benchmarks for cancer genomics. For research, not for patient care.

    \b
    Examples:
      oncobench sweep --dataset breast
      oncobench sweep --dataset kirc --models all
      oncobench ui
    """
    install_handler(wrap=True)


for _name in COMMANDS:
    # `list` is a builtin and `import` is a keyword, so their modules have a trailing underscore.
    _module = f"oncobench.cli.{_name}_" if _name in ("list", "import") else f"oncobench.cli.{_name}"
    app.command(_name, cls=RepeatAwareCommand)(importlib.import_module(_module).run)


def main() -> None:
    """Run the CLI. An `OncobenchError` or `OSError` is printed, and exits with status 2."""
    # Garbage collection would otherwise take a fifth of the import and shutdown time.
    gc.set_threshold(100_000, 5, 5)
    atexit.register(gc.freeze)
    try:
        app(prog_name="oncobench")
    except (OncobenchError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
