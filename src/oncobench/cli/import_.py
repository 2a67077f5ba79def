"""The ``oncobench import`` command."""

import logging
import shlex
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from oncobench.cli import describe, options

logger = logging.getLogger(__name__)


def run(
    sources: Annotated[
        list[str],
        Argument(
            metavar="FILES...", help="A cohort's files or directories, or one cBioPortal study."
        ),
    ],
    out: Annotated[
        Path, Option("--out", "-o", metavar="FILE.toml", help="The file to write.")
    ] = Path("cohort.toml"),
    force: Annotated[bool, Option("--force", help="Replace that file if it exists.")] = False,
    format: options.FormatOption = "table",
) -> None:
    """Write a commented TOML for your own files, and describe the cohort that it gives.

    \b
    Examples:
      oncobench import clinical.xlsx cohort.maf.gz expression.tsv
      oncobench import cbioportal:luad_mskcc_2020 --out msk.toml
    """
    from oncobench.api.import_ import write_dataset_toml

    write_dataset_toml(sources, out, force=force)
    logger.info("Wrote %s. Its comments list the other candidate columns.", out)
    describe.run(str(out), format=format)
    # Not logged, because line wrapping would break the command.
    print(f"\nCheck it, then: oncobench sweep --dataset {shlex.quote(str(out))}", file=sys.stderr)
