"""Inputs and helpers that the readers' tests share."""

import io
import shlex
import tarfile

import pandas as pd
from hypothesis import settings
from typer.testing import CliRunner

from oncobench.cli.app import app

CLINICAL_CSV = "Patient,Age,OS months,OS status\nP1,61,14,Dead\nP2,48,60,Alive\nP3,73,3,Dead\n"
OS_TASK_TOML = '[tasks.os]\ntime = "t"\nevent = "e"\n'
FU_TASK_TOML = '[tasks.survival]\ntime = "fu"\nevent = "os_status"\n'
MUTATIONS_TOML = '[mutations]\npath = "m.maf"\n'
MATRIX_CSV_TOML = '[matrices.expression]\npath = "x.csv"\n'
MATRIX_TSV_TOML = '[matrices.expression]\npath = "x.tsv"\n'
MATRIX_TXT_TOML = '[matrices.expression]\npath = "x.txt"\n'

fuzz_settings = settings(derandomize=True, deadline=None, max_examples=100)


def format_maf(*rows):
    """Format space-separated rows as a MAF."""
    header = (
        "Hugo_Symbol Variant_Classification Tumor_Sample_Barcode Start_Position Chromosome Note"
    )
    return "#version 2.4\n" + "".join(row.replace(" ", "\t") + "\n" for row in (header, *rows))


def format_notes(cohort):
    return " ".join(map(str, cohort.notes))


def get_mutation_counts(cohort):
    block = cohort.mutations
    return pd.DataFrame(block.counts().toarray(), block.patients, block.features)


def run_command(command):
    return CliRunner().invoke(app, shlex.split(command), catch_exceptions=False).stdout


def write_tarball(path, members):
    with tarfile.open(path, "w:gz") as tar:
        for name, text in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            tar.addfile(member, io.BytesIO(text.encode()))
    return path
