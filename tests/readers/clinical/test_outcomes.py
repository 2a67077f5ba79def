"""Parsing of survival outcomes and labels."""

import pytest

from oncobench.errors import InputError
from tests.readers.factories import FU_TASK_TOML, OS_TASK_TOML


def test_survival_keeps_text_ids_and_zero_time(load_cohort):
    survival = load_cohort().outcomes["survival"]
    assert survival.table.to_dict("list") == {"time": [10.5, 20, 0], "event": [True, False, True]}
    assert (list(survival.patients), survival.unit) == (["007", "7", "C"], "months")


@pytest.mark.parametrize(
    "statuses",
    [("1:DECEASED", "0:ALIVE OR DEAD TUMOR FREE"), ("Dead", "alive"), ("TRUE", "false"), (1.0, 0)],
)
def test_event_status_accepts_common_codings(load_cohort, statuses):
    cohort = load_cohort(OS_TASK_TOML, "id,t,e\na,1,{}\nb,2,{}\n".format(*statuses))
    assert cohort.outcomes["os"].table.event.tolist() == [True, False]


def test_event_status_rejects_ambiguous_coding_until_mapped(load_cohort):
    table = "id,t,e\na,1,1\nb,2,2\n"
    with pytest.raises(InputError, match=r'clinical.csv, row 3, column "e": "2"'):
        load_cohort(OS_TASK_TOML, table)
    with pytest.raises(InputError, match="could mean"):
        load_cohort(OS_TASK_TOML + "events = [2]", table)
    with pytest.raises(InputError, match="could mean"):
        load_cohort(OS_TASK_TOML.replace('"e"', '"censored"'), "id,t,censored\na,1,1\nb,2,0\n")
    mapped = load_cohort(OS_TASK_TOML + "events = [2]\ncensored = [1]", table)
    assert mapped.outcomes["os"].table.event.tolist() == [False, True]


def test_event_status_rejects_code_contradicting_text(load_cohort):
    table = "id,fu,os_status\na,1,1:LIVING\nb,2,0:DECEASED\n"
    with pytest.raises(InputError, match=r'row 2, column "os_status"'):
        load_cohort(FU_TASK_TOML, table)
    mapped = load_cohort(FU_TASK_TOML + 'events = "0:DECEASED"\ncensored = "1:LIVING"', table)
    assert mapped.outcomes["survival"].table.event.to_dict() == {"a": False, "b": True}


@pytest.mark.parametrize("name", ["Survival", "Disease free status", "Overall survival status"])
def test_event_status_rejects_yes_in_event_free_column(name, load_cohort):
    table = f"Patient,months,{name}\nP1,14,No\nP2,60,Yes\n"
    with pytest.raises(InputError, match="could mean an event or a censoring"):
        load_cohort(f'[tasks.t]\ntime = "months"\nevent = "{name}"\n', table)


def test_survival_excludes_and_counts_unknown_outcomes(load_cohort):
    rows = "a,1,1\nb,2,0\nc,-1,0\nd,'--,1\ne,3,[Not Available]\nf,4,0\ng,5,1\n"
    outcome = load_cohort(OS_TASK_TOML, "id,t,e\n" + rows).outcomes["os"]
    assert list(outcome.patients) == ["a", "b", "f", "g"]
    assert [line.count for line in outcome.excluded] == [1, 1, 1]


def test_survival_rejects_differential_exclusion(load_cohort):
    table = "id,t,seen,e\na,1,,dead\nb,,5,alive\nc,,6,alive\n"
    with pytest.raises(InputError, match=r"2 of the 2 patients who were censored.*censored_time"):
        load_cohort(OS_TASK_TOML, table)
    assert (
        load_cohort(OS_TASK_TOML + 'censored_time = "seen"', table).outcomes["os"].table.time.sum()
        == 12
    )


@pytest.mark.parametrize(
    ("setting", "classes"),
    [
        ("", ("non-responder", "Complete")),
        ('positive = "non-responder"', ("Complete", "non-responder")),
    ],
)
def test_labels_put_positive_class_last(load_cohort, setting, classes):
    table = "id,y\na,Complete\nb,non-responder\nc,COMPLETE\nd,Complete\n"
    assert load_cohort(f'[tasks.y]\nlabel = "y"\n{setting}', table).outcomes["y"].classes == classes


def test_read_dataset_skips_outcomes_on_request(load_cohort):
    cohort = load_cohort(OS_TASK_TOML, "id,age\na,61\n", options={"outcomes": False})
    assert (cohort.outcomes, cohort.clinical.age.tolist()) == ({}, [61])
