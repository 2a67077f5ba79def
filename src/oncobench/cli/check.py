"""The ``oncobench check`` command."""

from typing import Annotated

import typer
from typer import Argument

from oncobench.cli import options


def run(
    name: Annotated[str, Argument(metavar="NAME", help="A plugin's name, with any options.")],
    registry: options.RegistryOption = None,
    time_limit: options.TimeLimitOption = None,
    format: options.FormatOption = "table",
) -> None:
    """Run a plugin through the conformance suite.

    It checks shapes, determinism, that a planted signal is found in the right direction, that
    noise scores at chance, and that constant columns and missing values do no harm.

    \b
    Examples:
      oncobench check knn
      oncobench check forward-svm:kernel=rbf
    """
    from oncobench.api.check import run_checks
    from oncobench.reporting.terminal.output import print_rows

    rows = run_checks(name, registry or (), time_limit)
    print_rows(rows, format)
    raise typer.Exit(int(not all(row["passed"] for row in rows)))
