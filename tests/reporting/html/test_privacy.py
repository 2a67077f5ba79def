import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oncobench.reporting.html.privacy import (
    POOLED_LEVEL,
    pool_rare_levels,
    redact_message,
    redact_paths_and_secrets,
)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("/home/ann lee/registry/models/m.py, line 9: no", "m.py, line 9: no"),
        (r"Cannot read C:\Users\ann\genes.txt", "Cannot read genes.txt"),
        ("No such file: '/data/o'neil/x.csv'", "No such file: 'x.csv'"),
        ("mutated:genes=~/lists/a.txt > none > cox", "mutated:genes=a.txt > none > cox"),
        ("https://ann:hunter2@example.org/a/b?sig=abc failed", "https://example.org/a/b failed"),
        ("+/home/ann/m.py", "+m.py"),
        ("sqlite:////srv/ann/runs.db", "sqlite:runs.db"),
        ("remote:api_key=abc123:depth=2", "remote:api_key=[hidden]:depth=2"),
        ("{'password': 'a b'}", "{'password': [hidden]}"),
        ("Authorization: Bearer abc.def", "Authorization: Bearer [hidden]"),
    ],
)
def test_redact_paths_and_secrets_removes_paths_and_credentials(text, expected):
    assert redact_paths_and_secrets(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "kirc / survival",
        "mutated > nb-ratio/pca/forward-svm > svm:C=5",
        "<b>x</b></script>",
        "KeyError: 'age'",
        "doi:10.1038/nature12222, https://example.org/a/b",
    ],
)
def test_redact_paths_and_secrets_keeps_ordinary_text(text):
    assert redact_paths_and_secrets(text) == text


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.text("AB12-_.(+é", min_size=6, max_size=9), min_size=1, max_size=4))
def test_redact_message_removes_every_patient_id(ids):
    message = redact_message(f"bad rows {ids}, in sample_{ids[0].lower()}-01A", ids)
    assert not any(patient_id.lower() in message.lower() for patient_id in ids)


def test_redact_message_matches_short_id_only_as_word():
    assert (
        redact_message("BAP1 is missing for P1_tumour", ["P1"]) == "BAP1 is missing for [id]_tumour"
    )


def test_pool_rare_levels_pools_identifying_values():
    table = pd.DataFrame({"site": ["a", "a", "a", "Ann's twin", None]}, index=list("vwxyz"))
    pooled = pool_rare_levels(table.assign(name=list("ABCDE"), age=range(5)))
    assert list(pooled["site"].fillna("")) == ["a", "a", "a", POOLED_LEVEL, ""]
    assert (set(pooled["name"]), list(pooled["age"])) == ({POOLED_LEVEL}, [0, 1, 2, 3, 4])


def test_pool_rare_levels_keeps_redacted_levels_distinct():
    ids = ["1", "2", "3", "4", "PT-0005", "PT-0006"]
    table = pd.DataFrame(
        {
            "histology": ["type 1", "type 2"] * 3,
            "receptors": ["ER+/PR+/HER2-", "ER+/PR-/HER2-"] * 3,
            "family": ["of PT-0005", "of PT-0006"] * 3,
        },
        ids,
    )
    expected = table.assign(family=["of [id]", "of [id] (2)"] * 3)
    assert pool_rare_levels(table).to_dict() == expected.to_dict()
