"""Recognition of training patients, and what a saved model reveals about them."""

import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import oncobench
from oncobench.cohort import Cohort, Matrix, Mutations
from oncobench.errors import InputError
from oncobench.inference.fingerprints import PatientFingerprints, _hash_records, _tabulate_records
from oncobench.inference.profile_sketches import MatrixSketch, MutationSketch
from tests.inference.factories import FAST_OPTIONS, fit_model, load_cohort_pair, replace_covariates

TRAINING, EXTERNAL = load_cohort_pair()
PATIENTS = pd.Index([f"P{index:03d}" for index in range(300)], dtype=object)


def rename_patients(cohort):
    names = dict(zip(cohort.patients, PATIENTS[::-1], strict=False))
    return Cohort(
        cohort.clinical.rename(names).sort_index(),
        {
            name: replace(block, patients=block.patients.map(names))
            for name, block in cohort.blocks.items()
        },
        {
            name: replace(outcome, table=outcome.table.rename(names).sort_index())
            for name, outcome in cohort.outcomes.items()
        },
    )


def find_matches(sketch, block):
    return set(sketch.find_matches(Cohort(pd.DataFrame(index=PATIENTS), {sketch.block: block})))


@pytest.mark.parametrize(
    ("featurizer", "blocks"), [("clinical+expression+mutated", TRAINING.blocks), ("clinical", {})]
)
def test_validate_recognizes_training_patients_under_new_ids(featurizer, blocks):
    with pytest.raises(InputError, match="trained on 150 of these 150"):
        fit_model(featurizer=featurizer).validate(rename_patients(replace(TRAINING, blocks=blocks)))
    assert fit_model(featurizer=featurizer).validate(rename_patients(EXTERNAL)).n_patients == 150


@pytest.mark.parametrize("correlation", [0, 0.95])
@pytest.mark.parametrize(("n_genes", "decimals"), [(300, 1), (30, 1), (12, 2)])
def test_matrix_sketch_survives_rounding_and_gene_subset(n_genes, decimals, correlation):
    rng = np.random.default_rng(0)
    values = np.sqrt(correlation) * rng.normal(size=(300, 1))
    table = pd.DataFrame(values + np.sqrt(1 - correlation) * rng.normal(size=(300, 300)), PATIENTS)
    sketch = MatrixSketch.from_matrix("rna", Matrix.from_frame(table[:150]), pd.Index([]), rng)
    new = table[100:].sample(frac=1, random_state=0).sample(n_genes, axis=1, random_state=0)
    assert find_matches(sketch, Matrix.from_frame(new.round(decimals))) == set(PATIENTS[100:150])


def test_mutation_sketch_matches_exomes_but_not_coinciding_sparse_profiles():
    rng = np.random.default_rng(0)
    frequencies = np.r_[0.6, 0.4, 0.3, 0.05, 0.05, np.full(3000, 0.02)]
    carriers = rng.random((300, len(frequencies))) < frequencies
    carriers[::2, 5:] = False
    rows, genes = carriers.nonzero()
    block = Mutations.from_calls(
        PATIENTS[rows], [f"G{gene}" for gene in genes], ["missense"] * len(rows), sequenced=PATIENTS
    )
    sketch = MutationSketch.from_mutations("mutations", block.subset(PATIENTS[:150]), "salt", rng)
    assert find_matches(sketch, block) == set(PATIENTS[1:150:2])


def test_fingerprints_do_not_reveal_ids_to_enumeration():
    rng, ids = np.random.default_rng(0), pd.Index([f"P{index}" for index in range(400)])
    levels = {"age": np.arange(40.0, 80), "sex": ["female", "male"], "stage": [1.0, 2.0, 3.0]}
    is_member = rng.random(len(ids)) < 0.5
    clinical = pd.DataFrame({name: rng.choice(x, len(ids)) for name, x in levels.items()}, ids)
    outcomes = pd.Series(rng.choice(["alive", "dead"], len(ids)), ids)[is_member]
    stored = PatientFingerprints.from_cohort(
        Cohort(clinical), outcomes, {"clinical": clinical.columns}
    )
    (record_filter,) = stored.filters
    assert record_filter.fields == ("id", "covariates")

    guesses = pd.DataFrame(itertools.product(ids, *levels.values()), columns=["id", *levels])
    guesses = guesses.set_index("id")
    records = _tabulate_records(Cohort(guesses), pd.Series("", guesses.index), stored.coding)
    hashes = _hash_records(stored.salt, records, record_filter.fields)
    n_hits = record_filter.bits[hashes % len(record_filter.bits)].reshape(len(ids), -1).sum(axis=1)
    assert n_hits.min() > 0
    assert roc_auc_score(is_member, n_hits) < 0.7


def test_save_omits_rare_levels_and_restricts_permissions(tmp_path):
    history = ["li-fraumeni"] * 2 + ["none", "other"] * 74
    training = replace_covariates(TRAINING, history=history)
    components = {"featurizer": "clinical+expression", "model": "cox", **FAST_OPTIONS}
    model = oncobench.fit(training, task="survival", out=tmp_path / "model", **components)
    assert "fraumeni" not in (tmp_path / "model" / "model.json").read_text()
    assert (tmp_path / "model").stat().st_mode & 0o777 == 0o700
    assert {path.stat().st_mode & 0o777 for path in (tmp_path / "model").iterdir()} == {0o600}
    rare = model.predict(replace_covariates(EXTERNAL, history=history))
    missing = model.predict(replace_covariates(EXTERNAL, history=[None, None, *history[2:]]))
    pd.testing.assert_series_equal(rare["risk"], missing["risk"])
    assert "rare or absent in training" in rare["warning"].iloc[0]
    with pytest.raises(InputError, match="training never saw"):
        model.predict(replace_covariates(EXTERNAL, history="recoded"))
