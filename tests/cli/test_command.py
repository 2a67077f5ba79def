"""Tests of repeated flags."""

import json

import pytest
import typer
from typer.testing import CliRunner

from oncobench.cli.app import app
from oncobench.errors import InputError
from oncobench.plugins.specs import parse_spec


def test_repeated_list_flags_accumulate(tmp_path):
    flags = (
        "sweep -d simulated:patients=60:genes=10 --dry-run --format json --featurizers clinical "
        "-t response --task=subtype --models svm:C=5 --models tree,baseline --seed 1 --seed 1"
    )
    result = CliRunner().invoke(app, [*flags.split(), "--workspace", str(tmp_path)])
    rows = json.loads(result.stdout)
    assert {row["task"] for row in rows} == {"response", "subtype"}
    assert {row["model"] for row in rows} == {"svm:C=5", "tree", "baseline"}


def test_every_command_rejects_repeated_scalar_flags():
    program, n_checked = typer.main.get_command(app), 0
    for name, command in program.commands.items():
        for option in command.params:
            flag = option.opts[0]
            if flag.startswith("-") and not (
                option.is_flag or option.multiple or "," in (option.metavar or "")
            ):
                with pytest.raises(
                    typer.BadParameter, match="takes one value, but was given 2 and 3"
                ):
                    command.make_context(name, [flag, "2", flag, "3"])
                n_checked += 1
    assert n_checked > 100


def test_parse_spec_rejects_repeated_option():
    with pytest.raises(InputError, match="sets C twice"):
        parse_spec("svm:C=1:C=2")
