import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from oncobench.cohort import Cohort, Labels, Matrix, Mutations
from oncobench.diagnostics import Diagnostic
from oncobench.errors import InputError

PATIENTS = ["a", "b", "c"]


@pytest.fixture
def cohort():
    expression = Matrix.from_frame(pd.DataFrame({"MYC": [1, 2], "EGFR": [3, 4]}, PATIENTS[:2]))
    mutations = Mutations.from_calls(
        ["a", "a", "c"], ["TP53", "TP53", "VHL"], ["missense", "shift", "shift"], sequenced=PATIENTS
    )
    labels = Labels(table=pd.DataFrame({"label": ["x", "y"]}, PATIENTS[1:]), classes=("x", "y"))
    clinical = pd.DataFrame({"age": [50.0, 60.0, 70.0]}, PATIENTS)
    return Cohort(clinical, {"expression": expression, "mutations": mutations}, {"label": labels})


@pytest.fixture(params=[list, tuple, np.array, pd.Index, pd.Series, iter])
def container(request):
    return request.param


def test_counts_accepts_any_iterable_of_genes(cohort, container):
    counts = cohort.mutations.counts(container(["VHL", "TP53", "KRAS"]))
    assert_array_equal(counts.toarray(), [[0, 2, 0], [0, 0, 0], [1, 0, 0]])


def test_counts_accepts_single_names_and_empty_list(cohort):
    assert_array_equal(cohort.mutations.counts("TP53", "shift").toarray(), [[1], [0], [0]])
    assert cohort.mutations.counts([]).shape == (3, 0)


def test_counts_rejects_unknown_effect(cohort):
    with pytest.raises(InputError, match='Did you mean "missense"'):
        cohort.mutations.counts(["TP53"], ["misense"])


def test_select_accepts_any_iterable_of_features(cohort, container):
    values = cohort.matrix("expression").select(container(["MYC", "KRAS"]))
    assert_array_equal(values, [[1, np.nan], [2, np.nan]])


def test_subset_accepts_any_iterable_of_patients(cohort, container):
    for data, expected in (
        (cohort.matrix("expression"), ["b", "a"]),
        (cohort.mutations, ["c", "b", "a"]),
        (cohort.outcomes["label"], ["c", "b"]),
    ):
        assert list(data.subset(container(["c", "b", "a"])).patients) == expected


@pytest.mark.parametrize("blocks", [["mutations"], ["clinical", "mutations"]])
def test_view_accepts_any_iterable_of_patients(cohort, container, blocks):
    view = cohort.view(container(["c", "a"]), blocks)
    assert list(view.patients) == list(view.mutations.patients) == ["c", "a"]
    assert not view.outcomes


def test_notes_convert_strings_to_diagnostics(cohort):
    coded = Diagnostic("panel-genes", "Two genes are unknown.")
    notes = Cohort(cohort.clinical, notes=["Values are scaled.", coded]).notes
    assert [(note.code, str(note)) for note in notes] == [
        ("note", "Values are scaled."),
        ("panel-genes", "Two genes are unknown."),
    ]
