from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from sksurv.metrics import concordance_index_censored

import oncobench
from oncobench.cohort import Exclusion
from oncobench.errors import InputError
from oncobench.plugins.datasets import load_dataset
from oncobench.reporting.terminal.model import print_validation
from tests.inference.factories import (
    FAST_OPTIONS,
    fit_model,
    load_cohort_pair,
    replace_block,
    replace_outcome,
    subset_cohort,
)

TRAINING, EXTERNAL = load_cohort_pair()
OUTCOMES = EXTERNAL.outcomes["survival"].table
FULL_COHORT = load_dataset("simulated:patients=300:genes=40:omics=2").cohort


def compute_c_index(model):
    risk = model.predict(EXTERNAL)["risk"]
    return concordance_index_censored(OUTCOMES["event"], OUTCOMES["time"], risk)[0]


def test_validate_score_and_gain_match_scikit_survival():
    validation, clinical = fit_model().validate(EXTERNAL), fit_model(featurizer="clinical")
    assert validation.to_json()["score"] == pytest.approx(compute_c_index(fit_model()))
    contents = fit_model().contents
    flexible = replace(
        fit_model(), contents=replace(contents, pipeline=contents.flexible_comparator)
    )
    best_clinical = max(compute_c_index(clinical), compute_c_index(flexible))
    assert validation.comparator.score == pytest.approx(best_clinical)
    assert validation.gain.score == pytest.approx(compute_c_index(fit_model()) - best_clinical)
    assert 0 < validation.gain.low < validation.gain.score < validation.gain.high
    assert clinical.validate(EXTERNAL).gain is None


def test_validate_classifier_matches_delong_interval_and_mean_risk():
    model = fit_model("response", model="logistic")
    validation, risk = (
        model.validate(EXTERNAL),
        model.predict(EXTERNAL)["probability yes"].to_numpy(),
    )
    y = (EXTERNAL.outcomes["response"].table["label"] == "yes").to_numpy()
    auc = validation.scores["auc"]
    assert auc.score == pytest.approx(roc_auc_score(y, risk))
    wins = risk[y][:, None] > risk[~y]
    delong = np.sqrt(wins.mean(1).var(ddof=1) / y.sum() + wins.mean(0).var(ddof=1) / (~y).sum())
    assert auc.high - auc.low == pytest.approx(2 * 1.96 * delong, rel=0.12)
    (summary,) = validation.calibration
    assert (summary.predicted, summary.observed) == pytest.approx((risk.mean(), y.mean()))


def test_validate_matches_classes_by_name_ignoring_order_and_case():
    model, table = fit_model("response", model="logistic"), EXTERNAL.outcomes["response"].table
    uppercase = replace_outcome(
        EXTERNAL, "response", table=table.map(str.upper), classes=("YES", "NO")
    )
    assert model.validate(uppercase).scores == model.validate(EXTERNAL).scores
    with pytest.raises(InputError, match="model's classes are no, yes"):
        model.validate(EXTERNAL, "subtype")
    with pytest.raises(InputError, match="a classification task"):
        model.validate(EXTERNAL, "survival")
    with pytest.raises(InputError, match=r'0 are in the class "yes".*no score'):
        model.validate(subset_cohort(EXTERNAL, table.index[table["label"] == "no"]))
    with pytest.raises(InputError, match="defines or follows"):
        model.validate(replace_outcome(EXTERNAL, "response", withheld=("stage",)))


def test_validate_converts_or_rejects_time_units():
    table = OUTCOMES.assign(time=OUTCOMES["time"] / 12)
    in_years = fit_model().validate(
        replace_outcome(EXTERNAL, "survival", table=table, unit="years")
    )
    in_months = fit_model().validate(EXTERNAL)
    assert in_years.scores["ibs"].score == pytest.approx(in_months.scores["ibs"].score)
    assert in_years.calibration[0].observed == pytest.approx(in_months.calibration[0].observed)
    unstated = replace_outcome(EXTERNAL, "survival", table=table, unit=None)
    training = replace_outcome(TRAINING, "survival", unit=None)
    unitless = oncobench.fit(training, featurizer="clinical", model="cox", **FAST_OPTIONS)
    for model in (fit_model(), unitless):
        with pytest.raises(InputError, match="no stated unit"):
            model.validate(unstated)


@pytest.mark.parametrize(("task", "name"), [("survival", "cox"), ("response", "logistic")])
def test_validate_rejects_training_patients_but_not_shared_ids(task, name):
    model = fit_model(task, "clinical+mutated", name)
    with pytest.raises(InputError, match="trained on 150 of these 150"):
        model.validate(TRAINING)
    single = subset_cohort(FULL_COHORT, FULL_COHORT.patients[149:])
    with pytest.raises(InputError, match=r"trained on 1 of these 151.*--skip-trained"):
        model.validate(single)
    assert model.validate(single, skip_trained=True).scores == model.validate(EXTERNAL).scores
    assert model.validate("simulated:genes=40:seed=5").n_patients == 200


def test_validate_recognizes_training_patients_after_follow_up_update():
    table = TRAINING.outcomes["survival"].table
    extended = replace_outcome(TRAINING, "survival", table=table.assign(time=table["time"] + 3))
    with pytest.raises(InputError, match="trained on 150"):
        fit_model().validate(extended)


def test_skip_trained_excludes_training_patients_among_shared_ids():
    model = fit_model()
    other_cohort = subset_cohort(
        load_dataset("simulated:genes=40:seed=5").cohort, TRAINING.patients
    )
    training_ids, block = TRAINING.patients[:5], other_cohort.blocks["expression"]
    values, table = block.values.copy(), other_cohort.outcomes["survival"].table.copy()
    values[:5] = TRAINING.blocks["expression"].values[:5]
    table.loc[training_ids] = TRAINING.outcomes["survival"].table.loc[training_ids]
    mixed = replace_outcome(
        replace_block(other_cohort, "expression", values=values), "survival", table=table
    )
    with pytest.raises(InputError, match="trained on 5 of these 150"):
        model.validate(mixed)
    assert model.validate(mixed, skip_trained=True).n_patients == 145


def test_validate_recognizes_updated_survivors_with_reprocessed_omics():
    table = TRAINING.outcomes["survival"].table
    extended = table.assign(time=table["time"] + 3 * ~table["event"])
    values = TRAINING.blocks["expression"].values + np.float32(0.01)
    updated = replace(TRAINING, blocks={"expression": TRAINING.blocks["expression"]})
    updated = replace_outcome(
        replace_block(updated, "expression", values=values), "survival", table=extended
    )
    with pytest.raises(InputError, match="trained on 150"):
        fit_model().validate(updated)


def test_validate_omits_horizon_metrics_for_short_follow_up():
    early = OUTCOMES["time"] < 10
    table = OUTCOMES.assign(time=OUTCOMES["time"].clip(upper=10), event=OUTCOMES["event"] & early)
    validation = fit_model().validate(replace_outcome(EXTERNAL, "survival", table=table))
    assert (list(validation.scores), validation.calibration) == (["c-index"], [])
    assert "earlier horizon" in validation.notes[-1]


def test_validate_omits_gain_without_covariates():
    validation = fit_model(featurizer="mutated").validate(
        replace(EXTERNAL, clinical=EXTERNAL.clinical[[]])
    )
    assert validation.n_patients == 150
    assert validation.gain is None
    assert "No clinical-only comparison" in validation.notes[-1]


def test_validate_recognizes_training_patients_with_rounded_times():
    table = TRAINING.outcomes["survival"].table
    years = table.assign(time=(table["time"] / 12).round(1))
    updated = replace_outcome(replace(TRAINING, blocks={}), "survival", table=years, unit="years")
    with pytest.raises(InputError, match="trained on 150"):
        fit_model(featurizer="clinical").validate(updated)


def test_validate_recognizes_partial_overlap_with_one_changed_label():
    mixed = replace(subset_cohort(FULL_COHORT, FULL_COHORT.patients[126:176]), blocks={})
    table = mixed.outcomes["response"].table.copy()
    table.iloc[0, 0] = {"no": "yes", "yes": "no"}[table.iloc[0, 0]]
    fingerprints = fit_model("response", "clinical", "logistic").contents.fingerprints
    overlap = fingerprints.find_training_patients(mixed, table["label"], 150)
    assert set(mixed.patients[:24]) <= set(overlap.patients) < set(mixed.patients)


def test_validate_notes_different_endpoint():
    other_cohort = load_dataset("simulated:genes=40:seed=5").cohort
    renamed = replace(other_cohort, outcomes={"pfs": other_cohort.outcomes["survival"]})
    notes = " ".join(fit_model().validate(renamed).notes)
    assert 'trained on "survival", and is scored here on "pfs"' in notes


def test_validate_omits_interval_that_cannot_be_estimated(capsys):
    risks = [
        fit_model(featurizer=name).predict(EXTERNAL)["risk"]
        for name in ("clinical", "clinical+expression+mutated")
    ]
    order = (risks[0].rank() + risks[1].rank()).sort_values(ascending=False).index
    patients = order[:2].append(order[-8:])
    table = OUTCOMES.loc[patients].assign(time=[1.0] * 2 + [99.0] * 8, event=np.arange(10) < 2)
    validation = fit_model().validate(
        replace_outcome(subset_cohort(EXTERNAL, patients), "survival", table=table)
    )
    assert validation.to_json()["gain"] == {"score": 0, "low": None, "high": None}
    print_validation(validation, "table")
    assert "for lack of an interval" in " ".join(capsys.readouterr().out.split())


def test_validate_counts_patient_under_two_ids_once():
    rows = np.tile(np.arange(150), 2)
    ids = EXTERNAL.patients.append("copy of " + EXTERNAL.patients)
    expression = EXTERNAL.matrix("expression")
    doubled = replace(
        replace_outcome(EXTERNAL, "survival", table=OUTCOMES.iloc[rows].set_axis(ids)),
        clinical=EXTERNAL.clinical.iloc[rows].set_axis(ids),
        blocks={"expression": replace(expression, patients=ids, values=expression.values[rows])},
    )
    model = fit_model(featurizer="expression")
    once, twice = (model.validate(cohort).scores["c-index"] for cohort in (EXTERNAL, doubled))
    assert twice.high - twice.low == pytest.approx(once.high - once.low, rel=0.15)


def test_validation_json_keys_are_stable():
    excluded = (Exclusion("no follow-up", 3),)
    data = fit_model().validate(replace_outcome(EXTERNAL, "survival", excluded=excluded)).to_json()
    assert list(data) == [
        *("patients", "score", "low", "high", "model", "dataset", "task", "events", "metric"),
        *("scores", "calibration", "excluded", "notes", "comparator", "gain", "paired", "shift"),
    ]
    for estimate in (*data["scores"].values(), data["comparator"], data["gain"]):
        assert list(estimate) == ["score", "low", "high"]
    (calibration,) = data["calibration"]
    assert list(calibration) == ["outcome", "predicted", "observed", "low", "high", "curve"]
    assert list(calibration["curve"]) == ["predicted", "observed", "low", "high"]
    assert data["excluded"] == [{"reason": "no follow-up", "count": 3}]
