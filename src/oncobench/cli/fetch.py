"""The ``oncobench fetch`` command."""

from pathlib import Path
from typing import Annotated

from typer import Option

from oncobench.cli import options


def run(
    dataset: Annotated[
        list[str] | None,
        Option(
            "--dataset",
            "-d",
            metavar="NAME",
            help="A built-in dataset or cbioportal:STUDY_ID. Repeatable.  [default: all built-ins]",
        ),
    ] = None,
    to: Annotated[
        Path | None,
        Option(metavar="DIR", help="Build a mirror here, for ONCOBENCH_MIRROR, not in the cache."),
    ] = None,
    format: options.FormatOption = "table",
) -> None:
    """Download and verify the datasets' files, for use with no internet.

    \b
    Examples:
      oncobench fetch --dataset kirc
      oncobench fetch --dataset tcga:cancer=LGG
      oncobench fetch --to /shared/oncobench-mirror
    """
    from oncobench.api.fetch import fetch_datasets
    from oncobench.reporting.terminal.output import print_rows

    rows = [
        {"file": str(path), "bytes": path.stat().st_size, "terms": remote.terms}
        for remote, path in fetch_datasets(dataset or (), to).items()
    ]
    print_rows(rows, format, title="" if rows else "Nothing needs downloading.")
