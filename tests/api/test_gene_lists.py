"""Listed genes that the cohort lacks are reported before any model is fitted."""

import oncobench
from oncobench.api.config import SweepConfig
from oncobench.api.planning import plan_sweep
from oncobench.api.sweep import estimate_pending_work
from tests.support import SMALL_DATASET

NOTE = "no patient has a call in MLL3, mut2 (the cohort has MUT2), which will add nothing"


def capture_dry_run_log(tmp_path, capsys, genes):
    (tmp_path / "panel.txt").write_text("\n".join(genes))
    featurizer = f"gene-counts:genes={tmp_path / 'panel.txt'}"
    estimate_pending_work(
        plan_sweep(SweepConfig(SMALL_DATASET, featurizers=featurizer, models="cox,coxnet")),
        tmp_path,
    )
    return capsys.readouterr().err


def test_sweep_reports_unmatched_genes_once(tmp_path, capsys):
    assert capture_dry_run_log(tmp_path, capsys, ["MUT1", "mut2", "MLL3"]).count(NOTE) == 1
    assert "no patient has a call" not in capture_dry_run_log(tmp_path, capsys, ["MUT1", "MUT2"])


def test_audit_reports_unmatched_genes(capsys):
    candidate = {"featurizer": "mutated:genes=MUT1;mut2;MLL3", "model": "cox"}
    oncobench.audit(SMALL_DATASET, **candidate, permutations=0, trials=1, outer=2, inner=2, jobs=1)
    assert NOTE in capsys.readouterr().err
