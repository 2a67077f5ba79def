"""Detection of endpoints, their status words, and follow-up between dates."""

from datetime import date, timedelta

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oncobench.errors import InputError
from oncobench.readers import from_frames
from oncobench.readers.clinical.statuses import detect_endpoint, parse_status
from tests.readers.factories import format_notes


@pytest.mark.parametrize(
    ("text", "expected"),
    [  # Under os_status, dss_status, dfs_status and recurrence_status.
        ("alive with recurrence", "censored censored event event"),
        ("dead of other", "event censored event censored"),
        ("died of other causes", "event censored event censored"),
        ("died of breast cancer", "event event event event"),
        ("dead, unknown cause", "event unknown event unknown"),
        ("not progressed", "censored censored censored censored"),
        ("alive, ned", "censored censored censored censored"),
        ("recurred", "ambiguous ambiguous event event"),
        ("0:died of other causes", "ambiguous censored censored censored"),
        ("1:alive", "ambiguous ambiguous ambiguous ambiguous"),
        ("-1", "ambiguous ambiguous ambiguous ambiguous"),
    ],
)
def test_parse_status_depends_on_endpoint(text, expected):
    names = "os_status", "dss_status", "dfs_status", "recurrence_status"
    assert [parse_status(text, detect_endpoint(name)) for name in names] == expected.split()


def test_disease_specific_survival_censors_other_deaths(import_cohort):
    rows = "A,1,Dead of disease\nB,2,Dead of other\nC,3,Alive\nD,4,Dead of unknown cause\n"
    outcome = import_cohort({"c.csv": f"patient,dss_months,dss_status\n{rows}"}).outcomes["dss"]
    assert outcome.table["event"].to_dict() == {"A": True, "B": False, "C": False}


def test_task_name_determines_endpoint_of_shared_status_column():
    statuses = ["Died of Disease", "Died of Other Causes", "Living"]
    table = pd.DataFrame({"os_months": [1, 2, 3], "vital_status": statuses})
    task = {"time": "os_months", "event": "vital_status"}
    outcomes = from_frames(table, tasks={"survival": task, "disease-specific": task}).outcomes
    assert [outcome.table["event"].sum() for outcome in outcomes.values()] == [2, 1]


@pytest.mark.parametrize(
    ("header", "task"),
    [
        ("stop,dead", "survival"),
        ("days_to_last_followup,Overall_Survival_Status", "survival"),
        ("SurvivalMonths,VitalStatus", "survival"),
        ("_TIME_TO_EVENT,_EVENT", "survival"),
        ("_RFS,_RFS_IND", "rfs"),
        ("Progress Free Survival (Months),Progression Free Status", "pfs"),
        ("time_to_relapse,relapse", "recurrence"),
    ],
)
def test_detect_survival_tasks_pairs_columns(import_cohort, header, task):
    cohort = import_cohort({"clinical.csv": f"patient,{header}\nA,5,1\nB,9,0\nC,14,1\n"})
    assert cohort.outcomes[task].table.to_dict("list") == {"time": [5, 9, 14], "event": [1, 0, 1]}


def test_unusable_secondary_endpoint_is_reported(import_cohort):
    rows = "A,5,1,2,2\nB,9,0,3,1\nC,14,1,4,2\n"
    cohort = import_cohort({"c.csv": f"patient,os_months,os_status,dfs_months,dfs_status\n{rows}"})
    assert list(cohort.outcomes) == ["survival"]
    assert 'The task "dfs" is not available' in format_notes(cohort)


def test_gdc_censoring_time_is_latest_contact(import_cohort):
    clinical = (
        "cases.submitter_id,demographic.vital_status,demographic.days_to_death,"
        "diagnoses.days_to_last_follow_up\nA,Dead,90,20\nB,Alive,'--,300\nC,Alive,'--,50\n"
        "D,Alive,'--,'--\n"
    )
    visits = "cases.submitter_id,follow_ups.days_to_follow_up\nA,95\nB,100\nC,400\nC,70\nD,8\n"
    cohort = import_cohort({"clinical.csv": clinical, "follow_up.csv": visits})
    assert cohort.outcomes["survival"].table["time"].tolist() == [90, 300, 400, 8]


def test_biotab_follow_up_updates_vital_status(import_cohort):
    header = "bcr_patient_barcode,vital_status,last_contact_days_to,death_days_to\n"
    patients = f"{header}A,Alive,10,\nB,Alive,20,\nC,Dead,,30\n"
    visits = f"{header}A,Alive,200,\nA,Dead,,250\nB,Alive,500,\n"
    cohort = import_cohort({"clinical.csv": patients, "clinical_follow_up.csv": visits})
    expected = {"time": [250, 500, 30], "event": [True, False, True]}
    assert cohort.outcomes["survival"].table.to_dict("list") == expected


def test_icgc_donor_table_gives_survival_and_covariates(import_cohort):
    text = (
        "icgc_donor_id,donor_sex,donor_vital_status,donor_age_at_diagnosis,donor_survival_time,"
        "donor_interval_of_last_followup\nDO1,male,deceased,60,100,80\nDO2,female,alive,50,,700\n"
    )
    cohort = import_cohort({"donor.csv": text})
    outcome = cohort.outcomes["survival"]
    assert (outcome.table["time"].tolist(), outcome.unit) == ([100, 700], "days")
    assert cohort.clinical.to_dict("list") == {"age": [60, 50], "sex": ["male", "female"]}


def read_date_times(starts, ends, **settings):
    table = pd.DataFrame({"start": starts, "end": ends, "dead": 1})
    task = {"time": "end", "start_date": "start", "event": "dead", **settings}
    return from_frames(table, tasks={"os": task}).outcomes["os"].table["time"].tolist()


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    st.dates(date(1975, 1, 1), date(2030, 1, 1)),
    st.integers(0, 5000),
    st.sampled_from(
        [
            *("%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%m/%d/%y"),
            *("%d-%b-%y", "%d%b%Y", "%B %d, %Y", "%a, %d %B %Y", "%Y-%m-%dT08:30:00Z"),
        ]
    ),
)
def test_dates_give_days_in_any_spelling(start, n_days, date_format):
    starts = [start, date(2001, 3, 25)]
    ends = [day + timedelta(n_days) for day in starts]
    texts = ([day.strftime(date_format) for day in days] for days in (starts, ends))
    assert read_date_times(*texts) == [n_days, n_days]


def test_ambiguous_dates_need_date_order():
    dates = ["01/02/2020"], ["01/03/2020"]
    with pytest.raises(InputError, match=r"ambiguous.*date_order"):
        read_date_times(*dates)
    assert read_date_times(*dates, date_order="dmy") == [29]
    assert read_date_times(*dates, date_order="mdy") == [1]
    assert read_date_times([43862], ["2020-03-01"]) == [29]  # A spreadsheet's serial number.


@pytest.mark.parametrize("ends", [["03/25/2021", "25/03/2021"], ["2021-03", "2021-03-25"]])
def test_inconsistent_or_partial_dates_are_rejected(ends):
    with pytest.raises(InputError, match="not a complete date"):
        read_date_times(["2020-01-01"] * 2, ends)


def test_import_detects_death_and_contact_dates(import_cohort):
    text = (
        "patient,birth_date,surgery_date,date_of_death,last_contact,status\n"
        "A,1950-01-01,2020-01-01,2020-01-31,2020-01-10,Dead\nB,1960-01-01,2020-02-01,,2020-03-01,Alive\n"
    )
    outcome = import_cohort({"c.csv": text}).outcomes["survival"]
    assert (outcome.table["time"].tolist(), outcome.origin) == ([30, 29], "surgery")


def test_delayed_entry_is_refused(import_cohort):
    table = pd.DataFrame({"entry": [1, 2, 3], "stop": [5, 6, 7], "dead": [1, 0, 1]})
    for key in ("entry", "start_date"):
        with pytest.raises(InputError, match="delayed entry"):
            from_frames(table, tasks={"os": {"time": "stop", "event": "dead", key: "entry"}})
    assert not import_cohort({"c.csv": table.to_csv(index_label="patient")}).outcomes
