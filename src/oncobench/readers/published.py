"""The pinned files of the built-in datasets, which published.toml lists."""

import functools
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from oncobench.cache_paths import get_cache_path
from oncobench.errors import create_unknown_name_error
from oncobench.readers.cache import compute_digest, stage_path
from oncobench.readers.downloads import Remote, download

HGNC_FILE = "hgnc.table.rda"
GENE_ID_FILE = "grch38.rda"


def get_published_files(dataset: str | None = None) -> dict[str, Remote]:
    """List the pinned files.

    Parameters
    ----------
    dataset : str, optional
        Name of a built-in dataset, to list only the files that it needs. "tcga" lists those of
        every cancer, and "tcga:cancer=LGG" those of one.

    Returns
    -------
    dict of str to Remote
        Files by name.

    Raises
    ------
    InputError
        If the dataset's files depend on its options, and these options are not valid.
    """
    entries, specs = _load_entries(), set()
    if dataset is not None:
        plugin_name = dataset.partition(":")[0]
        all_specs = {spec for entry in entries.values() for spec in entry["datasets"]}
        variants = {spec for spec in all_specs if spec.startswith(f"{plugin_name}:")}
        if variants and dataset not in {plugin_name, *variants}:
            raise create_unknown_name_error("dataset", dataset, variants)
        specs = {plugin_name, *(variants if dataset == plugin_name else [dataset])}
    return {
        name: Remote(name, entry["sha256"], tuple(entry["urls"]), entry["terms"])
        for name, entry in entries.items()
        if dataset is None or specs.intersection(entry["datasets"])
    }


def get_parsed_path(name: str, sheet: str | None = None) -> Path:
    """Return where the Parquet copy of a pinned R or Excel file is cached.

    Parameters
    ----------
    name : str
        Name of a pinned file.
    sheet : str, optional
        Worksheet, R object, list element or S4 slot, such as "maf.silent". By default, the first.

    Returns
    -------
    Path
        It exists once `published_table` has read the file.
    """
    key = compute_digest(get_published_files()[name].sha256, sheet)
    return get_cache_path("tables", f"{key}.parquet")


def published_table(name: str, sheet: str | None = None) -> pd.DataFrame:
    """Download and read a pinned file. R and Excel files are parsed once, and then cached.

    Parameters
    ----------
    name : str
        Name of a pinned file.
    sheet : str, optional
        Worksheet, R object, list element or S4 slot, such as "maf.silent". By default, the first.

    Returns
    -------
    DataFrame
        Its table.

    Raises
    ------
    DownloadError
        If the file is not cached and cannot be downloaded.
    """
    remote = get_published_files()[name]
    if not name.lower().endswith((".rda", ".rds", ".xlsx")):
        separator = _load_entries()[name].get("separator", "\t" if ".tsv" in name else ",")
        return pd.read_csv(download(remote), sep=separator, low_memory=False)
    parsed_path = get_parsed_path(name, sheet)
    with suppress(OSError, ValueError):
        return pd.read_parquet(parsed_path)
    path = download(remote)
    if path.suffix == ".xlsx":
        table = pd.read_excel(path, sheet or 0, engine="calamine", dtype=str)
    else:
        from oncobench.readers.tabular.frames import read_frame

        table = read_frame(path, sheet)
    table = table.loc[:, ~table.columns.duplicated()]  # Parquet needs unique names.
    with stage_path(parsed_path) as temporary_path:
        table.rename(columns=str).to_parquet(temporary_path)
    return pd.read_parquet(parsed_path)


@functools.cache
def _load_entries() -> dict[str, dict[str, Any]]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
