from dataclasses import dataclass
from typing import Annotated

import pytest

from oncobench.serialization import JsonRecord, Key
from oncobench.storage.files import compute_digest
from oncobench.tasks import CVConfig


def test_renaming_attributes_changes_neither_keys_nor_digest():
    @dataclass
    class RenamedConfig(JsonRecord):
        n_outer: Annotated[int, Key("outer")]
        n_inner: Annotated[int, Key("inner")]
        n_repeats: Annotated[int, Key("repeats")]
        random_state: Annotated[int, Key("seed")]

    data = {"outer": 3, "inner": 2, "repeats": 1, "seed": 7}
    assert RenamedConfig(3, 2, 1, 7).to_json() == CVConfig(3, 2, 1, 7).to_json() == data
    assert compute_digest(RenamedConfig.from_json(data)) == compute_digest(data)


def test_json_record_rejects_field_without_key():
    @dataclass
    class UnkeyedRecord(JsonRecord):
        count: int

    with pytest.raises(TypeError, match=r"UnkeyedRecord\.count has no Key"):
        UnkeyedRecord(1).to_json()
