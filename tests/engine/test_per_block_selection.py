"""Selectors that are fitted on each block separately."""

from collections import Counter

import numpy as np
import pytest

from oncobench import fit, load_model
from oncobench.api.config import SweepConfig
from oncobench.api.planning import plan_candidate
from oncobench.engine.cross_validation import Evaluation
from oncobench.engine.refit import fit_pipeline
from oncobench.errors import InputError
from tests.engine.factories import create_incomplete_cohort
from tests.support import run_small_sweep

SETTINGS = {"task": "response", "models": "logistic", "missing_blocks": "keep"}
BOTH = "clinical+expression+mutated"


def sweep_records(workspace, selectors, featurizers=BOTH, **settings):
    grid = {"featurizers": featurizers, "selectors": selectors}
    (board,) = run_small_sweep(
        workspace, create_incomplete_cohort(), **grid, **SETTINGS, **settings
    )
    return {(r.config.featurizer, r.config.selector): r for r in board.list_current_records()}


def test_block_sizes_select_genes_of_single_block_candidates(tmp_path):
    selectors = "anova:k.expression=3,k.mutations=2,anova:k=3,anova:k=2"
    records = sweep_records(tmp_path, selectors, f"{BOTH},expression,mutated")
    for index, fold in enumerate(records[BOTH, "anova:k.expression=3:k.mutations=2"].folds):
        expression = records["expression", "anova:k=3"].folds[index].genes
        mutations = records["mutated", "anova:k=2"].folds[index].genes
        assert (fold.genes[::2], fold.genes[1::2]) == (expression, mutations)


def test_blocks_without_size_are_tuned_within_max_genes(tmp_path):
    selectors = "anova:per-block=true,anova:k.expression=4,anova:per-block=true:k=3"
    records = sweep_records(tmp_path, selectors, max_genes=5, trials=4)
    for fold in records[BOTH, "anova:per_block=true"].folds:
        counts = Counter(f"selector.k.{gene.block}" for gene in fold.genes)
        assert counts == {name: k for name, k in fold.params.items() if name != "C"}
        assert len(counts) == 2
        assert max(trial.params[name] for trial in fold.trials for name in counts) <= 2
    for fold in records[BOTH, "anova:k.expression=4"].folds:
        assert Counter(gene.block for gene in fold.genes) == {"expression": 4, "mutations": 1}
    assert "max_genes=5" in records[BOTH, "anova:k=3:per_block=true"].summary.error


@pytest.mark.parametrize("selector", ["anova:per_block=true", "variance:k=5/pca:per_block=true"])
def test_refitted_pipeline_reproduces_cross_validation(tmp_path, selector):
    fold_result = sweep_records(tmp_path, selector)[BOTH, selector].folds[0]
    config = SweepConfig(
        create_incomplete_cohort(),
        featurizers=BOTH,
        selectors=selector,
        trials=2,
        outer=3,
        inner=2,
        **SETTINGS,
    )
    dataset, _, problem, candidate = plan_candidate(config)
    cohort, fold = dataset.cohort, problem.folds[0]
    refit = fit_pipeline(Evaluation(cohort, problem, candidate, config.tuning_config), fold.train)
    test = cohort.view(problem.patients[fold.test], ["clinical", *cohort.blocks])
    expected = fold_result.prediction.score
    assert refit.pipeline.predict(test).score == pytest.approx(expected, abs=1e-5)


def test_saved_model_keeps_each_block_size(tmp_path):
    cohort = create_incomplete_cohort()
    candidate = {"featurizer": BOTH, "selector": "anova:k.expression=3:k.mutations=1"}
    options = {"task": "response", "outer": 2, "inner": 2, "jobs": 1, "workspace": tmp_path}
    model = fit(cohort, model="logistic:C=1", out=tmp_path / "model", **candidate, **options)
    assert Counter(model.inputs["block"]) == {"clinical": 3, "expression": 3, "mutations": 1}
    expected, actual = (m.predict(cohort)["score"] for m in (model, load_model(tmp_path / "model")))
    assert np.array_equal(actual, expected, equal_nan=True)


@pytest.mark.parametrize(
    ("selector", "message"),
    [
        ("anova:k.expresion=3", "expression"),
        ("anova:k.expression=0", "got k.expression=0"),
        ("anova:per-block=2", "true or false"),
        ("none:k.expression=3", 'option of "none"'),
    ],
)
def test_per_block_options_are_validated(tmp_path, selector, message):
    with pytest.raises(InputError, match=message):
        sweep_records(tmp_path, selector)
