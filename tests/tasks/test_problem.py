from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oncobench.cohort import Cohort, Exclusion, Labels, Matrix, Survival
from oncobench.errors import InputError
from oncobench.tasks import CVConfig, define_problem
from oncobench.tasks.folds import create_nested_folds

IDS = pd.Index([f"P{n:02d}" for n in range(60)], dtype=object)


def create_cohort(events=30, rare=20):
    survival = {"time": np.arange(60.0), "event": np.isin(np.arange(60), np.arange(events) * 2)}
    labels = pd.DataFrame({"label": np.where(np.arange(60) < rare, "rare", "common")}, IDS)
    outcomes = {
        "os": Survival(table=pd.DataFrame(survival, IDS)),
        "class": Labels(table=labels, classes=("common", "rare")),
    }
    rna = Matrix.from_frame(pd.DataFrame({"A": np.arange(50.0)}, IDS[:50]))
    return Cohort(pd.DataFrame({"age": np.arange(60.0)}, IDS), {"rna": rna}, outcomes)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(0, 999), st.integers(2, 5), st.integers(2, 4), st.booleans())
def test_nested_folds_partition_patients_and_preserve_strata_and_groups(
    seed, outer, inner, grouped
):
    strata = np.random.default_rng(seed).integers(0, 3, 90)
    groups = np.arange(90) // 3 if grouped else None
    folds = create_nested_folds(strata, groups, CVConfig(outer, inner, 2, seed))
    for repeat in (folds[:outer], folds[outer:]):
        assert sorted(np.concatenate([fold.test for fold in repeat])) == list(range(90))
        counts = np.array([np.bincount(strata[fold.test], minlength=3) for fold in repeat])
        assert grouped or np.ptp(counts, axis=0).max() <= 1
    for fold in folds:
        assert sorted(np.concatenate([split.test for split in fold.inner])) == list(fold.train)
        for split in (fold, *fold.inner):
            unit = np.arange(90) if groups is None else groups
            assert not set(unit[split.train]) & {*unit[split.test], *unit[fold.test]}


def test_folds_depend_on_seed_but_not_row_order():
    def get_first_test_fold(data, seed):
        problem = define_problem(data, "os", (), CVConfig(seed=seed))
        return list(problem.patients[problem.folds[0].test])

    data = create_cohort()
    reversed_cohort = replace(data, outcomes={"os": data.outcomes["os"].subset(IDS[::-1])})
    assert (
        get_first_test_fold(data, 0)
        == get_first_test_fold(reversed_cohort, 0)
        != get_first_test_fold(data, 1)
    )


def test_define_problem_excludes_patients_without_block():
    assert len(define_problem(create_cohort(), "os", {"clinical"}, CVConfig()).patients) == 60
    problem = define_problem(create_cohort(), "os", {"clinical", "rna"}, CVConfig())
    assert (len(problem.patients), problem.excluded) == (50, (Exclusion("no rna data", 10),))


@pytest.mark.parametrize(("task", "cause"), [("os", "6 events"), ("class", '"rare" has 6')])
def test_define_problem_rejects_rare_outcome_with_remedy(task, cause):
    with pytest.raises(InputError, match=f"{cause}.*need 7.*fewer outer.*--outer"):
        define_problem(create_cohort(6, 6), task, (), CVConfig())
    assert len(define_problem(create_cohort(7, 7), task, (), CVConfig()).folds) == 5


def test_define_problem_rejects_groups_that_leave_fold_without_class():
    sites = replace(create_cohort(), groups=pd.Series(np.arange(60) // 10, IDS))
    with pytest.raises(InputError, match="each group kept whole"):
        define_problem(sites, "class", (), CVConfig(3, 2))
    one_site = replace(sites, groups=pd.Series(np.arange(60) // 57, IDS))
    with pytest.raises(InputError, match="One group holds most of the patients"):
        define_problem(one_site, "os", (), CVConfig())


def test_horizon_suits_every_fold_or_raises():
    problem = define_problem(create_cohort(), "os", (), CVConfig(3, 2), "uno-c")
    for split in (split for fold in problem.folds for split in (fold, *fold.inner)):
        held_out = problem.y[split.test]
        assert held_out["time"][held_out["event"]].min() < problem.task.horizon
        assert problem.task.horizon < held_out["time"].max()
    with pytest.raises(InputError, match=r"horizon \(--horizon\) above \d+ and below \d+"):
        define_problem(create_cohort(), "os", (), CVConfig(), horizon=58.5)
