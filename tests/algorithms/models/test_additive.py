import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from oncobench import Cohort, estimators, featurizers


def fit_additive(cohort, y):
    featurizer = featurizers.FlexibleClinical().fit(cohort)
    features = featurizer.transform(cohort)
    varies = features.values.std(axis=0) > 0
    X = features.values[:, varies]
    model = estimators.AdditiveLogistic(random_state=0).fit(X, y, features.columns[varies])
    return model, X


def test_additive_logistic_matches_scikit_learn_at_chosen_penalty():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 3))
    y = X[:, 0] + rng.logistic(size=200) > 0
    model = estimators.AdditiveLogistic(random_state=0).fit(X, y)
    C = model.variances_["linear"] / X.var(axis=0).sum()
    expected = LogisticRegression(C=C, tol=1e-10).fit(X, y)
    assert model.decision_function(X) == pytest.approx(expected.decision_function(X), abs=1e-4)


@pytest.mark.parametrize(
    ("group", "compute_log_odds"),
    [
        ("spline age", lambda table: table["age"] ** 2),
        ("log lab", lambda table: np.log(table["lab"])),
        ("levels grade", lambda table: 3.0 * (table["grade"] == 2)),
        ("missing grade", lambda table: 3.0 * table["grade"].isna()),
        ("interactions", lambda table: table["age"] * np.where(table["sex"] == "f", 1.5, -1.5)),
    ],
)
def test_additive_logistic_recovers_planted_term(group, compute_log_odds):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "age": rng.normal(size=1000),
            "lab": rng.lognormal(0, 1.5, 1000),
            "grade": rng.choice([1, 2, 3, np.nan], 1000),
            "sex": rng.choice(["f", "m"], 1000),
        }
    )
    log_odds = compute_log_odds(table)
    model, X = fit_additive(Cohort(table), log_odds + rng.logistic(size=1000) > log_odds.mean())
    assert group in model.variances_
    expected = expit(log_odds - log_odds.mean())
    assert np.abs(model.predict_proba(X)[:, 1] - expected).mean() < 0.05


def test_additive_logistic_fits_three_classes():
    rng = np.random.default_rng(0)
    age = rng.normal(size=300)
    y = np.digitize(np.abs(age), [0.45, 1])
    model, X = fit_additive(Cohort(pd.DataFrame({"age": age})), y)
    assert (model.predict(X) == y).mean() > 0.85


def test_flexible_clinical_omits_rare_level_and_ignores_unseen_site():
    clinical = pd.DataFrame({"histology": ["ductal"] * 10 + ["lobular"] * 8 + ["rare"] * 2})
    sites = pd.DataFrame({"site": ["a", "b"] * 9 + ["rare"] * 2})
    featurizer = featurizers.FlexibleClinical().fit(Cohort(clinical, adjustments=sites))
    assert "rare" not in repr(vars(featurizer))
    absent = featurizer.transform(Cohort(clinical))
    unseen = featurizer.transform(Cohort(clinical, adjustments=sites.assign(site="c")))
    assert np.array_equal(absent.values, unseen.values)
    assert not absent.values[:, ["site" in name for name in absent.columns.name]].any()
