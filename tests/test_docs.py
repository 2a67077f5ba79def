"""The docs' examples run, and their links resolve."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from oncobench.cli.app import app
from tests.support import invoke_cli, run_small_sweep, write_plugin

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("benchmarks/*.md")])


def find_code_blocks(page, language):
    blocks = re.findall(r"^```(\w*)\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.M | re.S)
    return [code for name, code in blocks if name == language]


def test_python_page_runs(tmp_path):
    (tmp_path / "page.py").write_text("\n".join(find_code_blocks("docs/python.md", "python")))
    subprocess.run([sys.executable, "page.py"], cwd=tmp_path, check=True)
    assert (tmp_path / "report.html").exists()


def test_example_plugin_reaches_leaderboard(tmp_path):
    write_plugin(tmp_path, "model", "knn", find_code_blocks("docs/plugins.md", "python")[0])
    grid = {"task": "response", "featurizers": "clinical", "models": "knn"}
    (board,) = run_small_sweep(
        tmp_path / "w", "simulated", registry=[tmp_path / "registry"], **grid
    )
    assert board.get_leaderboard_rows()[0]["score"] > 0.5


def test_example_config_plans_sweep(tmp_path, mirror):
    (tmp_path / "sweep.toml").write_text(find_code_blocks("docs/commands.md", "toml")[0])
    planning = ["--config", tmp_path / "sweep.toml", "--workspace", tmp_path / "w", "--dry-run"]
    rows = json.loads(invoke_cli("sweep", *planning, "--format", "json"))
    assert len(rows) == 2 + 2 * 2 * 2 + 1  # The last is the flexible comparator.


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_commands_and_flags_exist(page):
    text = page.read_text("utf-8")
    for target in re.findall(r"\]\((?!http|#)([^)#]+)", text):
        assert (page.parent / target).exists(), target
    commands = typer.main.get_command(app).commands
    typed = "".join(find_code_blocks(page, "") + find_code_blocks(page, "sh")).replace("\\\n", "")
    for line in re.findall(r"^(?:\$ )?oncobench (\w.*)", typed, re.M):
        name, *words = shlex.split(line, comments=True)
        flags = {flag for each in commands[name].params for flag in each.opts + each.secondary_opts}
        assert {word for word in words if word.startswith("--")} <= flags, line
