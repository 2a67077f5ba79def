"""The suites that were swept in a workspace, from which their MLflow experiments are rebuilt."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated

from oncobench.errors import CorruptFileError
from oncobench.serialization import JsonRecord, Key
from oncobench.storage.files import compute_digest, read_record, write_json
from oncobench.storage.workspace import Workspace


@dataclass(frozen=True)
class SuiteInfo(JsonRecord):
    """The contents of record/suite-DIGEST.json.

    Attributes
    ----------
    sources : tuple of str
        The name or absolute path of each of its datasets.
    """

    name: Annotated[str, Key("name")]
    sources: Annotated[tuple[str, ...], Key("sources")]


def list_suites(workspace: Workspace) -> list[SuiteInfo]:
    """List the readable suite records.

    Parameters
    ----------
    workspace : Workspace

    Returns
    -------
    list of SuiteInfo
    """
    suites = []
    for path in sorted(workspace.path.glob("record/suite-*.json")):
        with suppress(CorruptFileError):
            suites.append(read_record(path, SuiteInfo.from_json))
    return suites


def write_suite(workspace: Workspace, suite: SuiteInfo) -> None:
    """Create or replace the record of a suite.

    Parameters
    ----------
    workspace : Workspace
    suite : SuiteInfo
    """
    write_json(workspace.path / "record" / f"suite-{compute_digest(suite.name)}.json", suite)
