"""Covariates that leak an outcome."""

import numpy as np
import pandas as pd
import pytest

from oncobench import cohort_from_frames
from oncobench.errors import InputError
from tests.readers.factories import (
    CLINICAL_CSV,
    OS_TASK_TOML,
)


@pytest.mark.parametrize("name", ["t", "vital_status", "Days to last follow-up"])
def test_leakage_check_rejects_follow_up_covariate(load_cohort, name):
    table = "id,t,e,vital_status,Days to last follow-up\na,1,1,dead,3\nb,2,0,alive,4\n"
    with pytest.raises(InputError, match=f'"{name}".*leaks the outcome'):
        load_cohort(f'covariates = ["{name}"]\n{OS_TASK_TOML}', table)


@pytest.mark.parametrize("name", ["PFS time (months)", "DFS_mo", "Recurrence", "PFS_cens_flag"])
def test_leakage_check_recognizes_follow_up_spellings(name, load_cohort):
    toml = f'covariates = ["{name}"]\n[tasks.t]\ntime = "OS months"\nevent = "OS status"\n'
    with pytest.raises(InputError, match="known only after follow-up"):
        load_cohort(toml, CLINICAL_CSV.replace("Age", name))


def test_leakage_check_withholds_or_rejects_staging_for_stage_task(load_cohort):
    table = "id,t,e,stage,pN\na,1,1,IA,N0\nb,2,0,IIIB,N2\n"
    toml = 'covariates = ["pN"]\n[tasks.stage]\nlabel = "stage"\n'
    with pytest.raises(InputError, match=r'"pN" defines the task "stage"'):
        load_cohort(toml, table)
    outcomes = load_cohort(toml + OS_TASK_TOML, table).outcomes
    assert (outcomes["stage"].withheld, outcomes["os"].withheld) == (("pn",), ())
    assert outcomes["stage"].classes == ("I", "III")


def test_leakage_check_rejects_rescaled_time():
    time = np.arange(1.0, 41)
    frame = pd.DataFrame({"t": time, "e": time % 2, "x": time * 30.4})
    with pytest.raises(InputError, match=r'"x".*leaks the outcome'):
        cohort_from_frames(frame, covariates=["x"], tasks={"os": {"time": "t", "event": "e"}})


@pytest.mark.parametrize("label", ["class", "pM"])
def test_leakage_check_withholds_stage_that_determines_label(label, load_cohort):
    rows = [f"P{n},{n % 4 + 1},{'late' if n % 4 > 1 else 'early'},M{n % 3 // 2}" for n in range(40)]
    table = "\n".join(["Patient,Stage,class,pM", *rows])
    assert load_cohort(f'[tasks.t]\nlabel = "{label}"\n', table).outcomes["t"].withheld == (
        "stage",
    )
