from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from oncobench import featurizers
from oncobench.cohort import EFFECTS, Cohort, Mutations
from oncobench.errors import InputError

CALLS = [
    ("a", "TP53", "missense"),
    ("a", "TP53", "missense"),
    ("a", "TP53", "inframe"),
    ("a", "TTN", "shift"),
    ("b", "TTN", "other"),
    ("b", "RARE", "splice"),
    ("c", "KRAS", "nonsense"),
]
FEATURIZER_CLASSES = [
    featurizers.Mutated,
    featurizers.Burden,
    featurizers.GeneCounts,
    featurizers.EffectCounts,
    featurizers.GeneEffects,
]


def make_cohort(calls, panel=None):
    block = Mutations.from_calls(*zip(*calls, strict=True), sequenced="abcd", panel=panel)
    return Cohort(pd.DataFrame(index=block.patients), {"mutations": block})


def featurize_to_frame(featurizer, training, test_cohort=None):
    features = featurizer.fit(training, None).transform(test_cohort or training)
    assert isinstance(features.values, sparse.csr_array)
    return pd.DataFrame(features.values.toarray(), list("abcd"), features.columns.name)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.tuples(*map(st.sampled_from, ("abcd", "XYZ", EFFECTS))), min_size=1))
def test_mutation_featurizers_match_reference_counts(calls):
    cohort, genes = make_cohort(calls), list("XYZ")
    grouped_calls = [(p, g, "shift" if e == "inframe" else e) for p, g, e in calls if e != "other"]
    expected = {
        featurizers.Mutated(): Counter({(p, g) for p, g, _ in calls}),
        featurizers.GeneCounts(genes): Counter((p, f"{g} count") for p, g, _ in calls),
        featurizers.GeneEffects(genes): Counter((p, f"{g} {e}") for p, g, e in grouped_calls),
        featurizers.GeneEffects(genes, binary=True): Counter(
            {(p, f"{g} {e}") for p, g, e in grouped_calls}
        ),
        featurizers.EffectCounts(genes): Counter((p, f"panel {e}") for p, _, e in grouped_calls),
    }
    for featurizer, counts in expected.items():
        assert +Counter(featurize_to_frame(featurizer, cohort).stack().to_dict()) == counts
    totals = [sum(p == patient for p, _, _ in calls) for patient in "abcd"]
    np.testing.assert_allclose(
        featurize_to_frame(featurizers.Burden(), cohort).T, [np.log1p(totals)], 1e-6
    )


def test_default_panel_adds_frequent_training_genes_to_literature_genes():
    cohort = make_cohort(CALLS)
    genes = set(featurizers.GeneCounts().fit(cohort, None).genes_)
    assert len(genes) == 37
    assert {"TTN", "ZMYND10"} <= genes
    assert "RARE" not in genes
    training = cohort.view(pd.Index(["c", "d"]), ["mutations"])
    assert "TTN" not in featurizers.GeneCounts().fit(training, None).genes_


@pytest.mark.parametrize(
    ("options", "genes"),
    [
        ({"genes": "RARE"}, ["RARE"]),
        ({"genes": "TP53, KRAS"}, ["KRAS", "TP53"]),
        ({"genes": ["RARE", "ABSENT", "RARE"]}, ["ABSENT", "RARE"]),
        ({"genes": ["RARE"], "frequency": 0.3}, ["RARE", "TTN"]),
    ],
)
def test_gene_list_is_extended_only_with_explicit_frequency(options, genes):
    assert list(featurizers.GeneCounts(**options).fit(make_cohort(CALLS), None).genes_) == genes


@pytest.mark.parametrize(
    ("featurizer", "message"),
    [
        (featurizers.Mutated("tp53"), r"None of the listed genes \(tp53\)"),
        (featurizers.GeneEffects([]), "the list is empty"),
        (featurizers.GeneCounts(frequency=25), "from 0 to 1"),
    ],
)
def test_mutation_featurizers_reject_invalid_options(featurizer, message):
    with pytest.raises(InputError, match=message):
        featurizer.fit(make_cohort(CALLS), None)


@pytest.mark.parametrize("featurizer_class", FEATURIZER_CLASSES)
def test_absent_gene_is_missing_in_panel_and_wild_type_in_exome(featurizer_class):
    training, calls = make_cohort(CALLS), [("a", "TP53", "missense"), ("b", "NEW", "missense")]
    exome = featurize_to_frame(featurizer_class(), training, make_cohort(calls))
    panel = featurize_to_frame(
        featurizer_class(), training, make_cohort(calls, panel=["TP53", "NEW"])
    )
    assert (
        list(exome.columns)
        == list(panel.columns)
        == list(featurize_to_frame(featurizer_class(), training).columns)
    )
    assert exome.loc["a"].any()
    assert (exome.loc[["b", "c", "d"]] == 0).all(axis=None)
    assayed = panel.columns.str.startswith("TP53")
    assert panel.loc[:, ~assayed].isna().all(axis=None)
    assert panel.loc[:, assayed].equals(exome.loc[:, assayed])


def test_mutation_featurizers_aggregate_only_fully_assayed_genes():
    cohort = make_cohort(CALLS, panel=["KRAS", "RARE", "TP53", "TTN"])
    unknown = np.zeros((4, 4), bool)
    unknown[2:, 1] = True
    block = replace(cohort.mutations, unknown=sparse.csr_array(unknown))
    cohort = replace(cohort, blocks={"mutations": block})
    np.testing.assert_array_equal(
        featurize_to_frame(featurizers.GeneCounts(), cohort)["RARE count"], [0, 1, np.nan, np.nan]
    )
    np.testing.assert_allclose(
        featurize_to_frame(featurizers.Burden(), cohort).T, [np.log1p([4, 1, 1, 0])]
    )
    assert list(featurize_to_frame(featurizers.EffectCounts(), cohort).sum()) == [2, 1, 2, 0]


def test_column_names_are_unique_and_map_to_input_genes():
    cohort = make_cohort(CALLS)
    fitted = [featurizer_class().fit(cohort, None) for featurizer_class in FEATURIZER_CLASSES]
    names = np.concatenate([f.transform(cohort).columns.name for f in fitted])
    assert len(set(names)) == len(names)
    column_names = ["RARE", "mutation burden", "KRAS count", "TP53 shift", "TP53 splice"]
    all_genes = ["KRAS", "RARE", "TP53", "TTN"]
    assert [f.get_input_features(column_names) for f in fitted] == [
        ["RARE"],
        all_genes,
        ["KRAS"],
        [],
        ["TP53"],
    ]
