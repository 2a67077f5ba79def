"""Downloading of the built-in datasets' files, for offline use."""

from collections.abc import Sequence
from pathlib import Path

from oncobench.errors import create_unknown_name_error
from oncobench.plugins.discovery import discover_plugins
from oncobench.plugins.specs import format_spec, parse_spec
from oncobench.readers.downloads import Remote, download
from oncobench.readers.published import HGNC_FILE, get_published_files
from oncobench.readers.sources.studies import STUDY_PREFIX, get_study_remote


def fetch_datasets(
    names: Sequence[str] = (), mirror_directory: Path | None = None
) -> dict[Remote, Path]:
    """Download and verify the files of datasets.

    Parameters
    ----------
    names : sequence of str, default=()
        Built-in datasets, with any options, or ``cbioportal:STUDY_ID``. If empty, every built-in
        dataset.
    mirror_directory : Path, optional
        Build a mirror for ``ONCOBENCH_MIRROR`` here, instead of filling the cache.

    Returns
    -------
    dict of Remote to Path
        The local path of each file.
    """
    builtin_names = [file.name for file in discover_plugins(()).list_files("dataset")]
    remotes = {} if names else get_published_files()
    for name in names:
        if name.startswith(STUDY_PREFIX):
            remotes |= {name: get_study_remote(name), HGNC_FILE: get_published_files()[HGNC_FILE]}
        elif name.partition(":")[0] in builtin_names:
            remotes |= get_published_files(format_spec(*parse_spec(name)))
        else:
            raise create_unknown_name_error("dataset", name, builtin_names)
    return {remote: download(remote, mirror_directory) for remote in remotes.values()}
