"""The TOML that `oncobench import` proposes."""

import json
import re
import shlex
import tomllib
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

from oncobench.cli.app import app
from oncobench.errors import InputError
from oncobench.readers import read_dataset
from oncobench.readers.importer.proposal import propose_toml
from tests.readers.factories import run_command

GUIDE = (Path(__file__).parents[3] / "docs" / "your-own-data.md").read_text(encoding="utf-8")


@pytest.fixture(autouse=True)
def _temporary_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_import_command_reproduces_guide_example(loopback_mirror):
    for name, text in re.findall(r"`([\w.]+)`:\n\n```\w*\n(.*?)```", GUIDE, re.DOTALL):
        Path(name).write_text(text)
    output = run_command(re.search(r"^oncobench (import .*)", GUIDE, re.MULTILINE)[1])
    expected = re.search(r"```text\n(.*?)```", GUIDE, re.DOTALL)[1]
    assert " ".join(expected.split()) in " ".join(output.replace("─", "").split())
    summary = json.loads(run_command("describe --dataset cohort.toml --format json"))
    assert summary["excluded"][0] == {
        "of": "task survival",
        "reason": "no follow-up time",
        "count": 1,
    }
    assert "task survival,no follow-up time,1" in run_command(
        "describe -d cohort.toml --format csv"
    )
    exec(re.search(r"```python\n(.*?)```", GUIDE, re.DOTALL)[1], names := {})
    assert names["cohort"].outcomes["survival"].table.event.sum() == 3


def test_import_command_lists_candidates_without_guessing():
    rows = "".join(f"p{n},{n},{n + 9},{n % 2},{n // 2 % 2}\n" for n in range(6))
    Path("c.csv").write_text("patient,time_a,time_b,died,relapsed\n" + rows)
    run_command("import c.csv")
    text = Path("cohort.toml").read_text()
    assert "tasks" not in tomllib.loads(text)
    assert '"time_a", "time_b"' in text
    assert '"died", "relapsed"' in text
    with pytest.raises(InputError, match="--force"):
        run_command("import c.csv")


def test_import_then_sweep_reaches_leaderboard_offline(loopback_mirror, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ids = [f"{n:03d}" for n in range(36)]
    rows = "".join(f"{patient},{40 + n % 7},{n % 2}\n" for n, patient in enumerate(ids))
    Path("c.csv").write_text("patient,age,response\n" + rows)
    # Two genes mark each class, since one gene alone would be a copy of the label.
    calls = "".join(f"{'ABCD'[n % 4]}\t{patient}\n" for n, patient in enumerate(ids))
    Path("m.tsv").write_text("Hugo_Symbol\tTumor_Sample_Barcode\n" + calls)
    grid = "--featurizers mutated --selectors none --models logistic"
    grid += " --trials 1 --outer 2 --inner 2 --jobs 1"
    for command in ("import c.csv m.tsv", f"sweep -d cohort.toml {grid}", "leaderboard"):
        result = CliRunner().invoke(app, shlex.split(command), catch_exceptions=False)
    assert "1.000" in result.stdout


def test_propose_toml_suggests_matrix_for_wide_table(tmp_path):
    rows = [["id", "age", *(f"G{n}" for n in range(12))], ["a", "61", *["1.5"] * 12]]
    (tmp_path / "all.csv").write_text("\n".join(map(",".join, rows)))
    text = propose_toml([str(tmp_path / "all.csv")], tmp_path / "c.toml")
    assert '# [matrices.expression]\n# path = "all.csv"' in text


def test_propose_toml_rejects_year_and_last_contact_as_time(import_cohort):
    years = "Patient,Year,Status\nP1,2011,Dead\nP2,2012,Alive\nP3,2015,Dead\n"
    assert not import_cohort({"clinical.csv": years}).outcomes
    split_times = (
        "Patient,days_to_death,days_to_last_follow_up,vital_status,follow_up_days\n"
        "P1,400,100,Dead,100\nP2,,600,Alive,600\nP3,90,10,Dead,10\n"
    )
    follow_up = import_cohort({"clinical.csv": split_times}).outcomes["survival"].table
    assert list(follow_up["time"]) == [400, 600, 90]


@pytest.mark.parametrize("layout", ["clinical_2019", "clinical_2025"])
def test_propose_toml_reads_gdc_clinical_layouts(formats, tmp_path, layout):
    raw = pd.read_csv(formats / "gdc" / layout / "clinical.tsv", sep="\t", dtype=str)
    raw = raw.rename(columns=lambda name: name.removeprefix("demographic.").removeprefix("cases."))
    raw = raw[(raw == "TCGA-KIRC").any(axis=1)].drop_duplicates("case_id")
    dated_deaths = ((raw.vital_status == "Dead") & raw.days_to_death.str.isdigit()).sum()
    toml = tmp_path / "gdc.toml"
    text = propose_toml([str(formats / "gdc" / layout)], toml)
    toml.write_text(text.replace("[clinical]", '[clinical]\nwhere = { project_id = "TCGA-KIRC" }'))
    cohort = read_dataset(toml).cohort
    assert len(cohort.patients) == 530
    assert cohort.outcomes["survival"].table.event.sum() == dated_deaths > 170
    assert 55 < cohort.clinical.age.median() < 65
