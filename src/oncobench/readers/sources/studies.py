"""Location of a cBioPortal study: a directory, a tarball or a datahub download."""

import re
from pathlib import Path
from typing import NamedTuple

from oncobench.errors import InputError
from oncobench.readers.downloads import Remote, download
from oncobench.readers.sources.archives import is_archive

STUDY_PREFIX = "cbioportal:"
_DATAHUB_URL = "https://datahub.assets.cbioportal.org"


class StudyLocation(NamedTuple):
    """Where a study's files are.

    Attributes
    ----------
    path : Path
        The study's directory or tarball.
    panel_directories : list of Path
        Existing gene panel directories: beside the study, or where a datahub clone has them.
    """

    path: Path
    panel_directories: list[Path]


def get_study_remote(source: str) -> Remote:
    """Describe the datahub tarball of a study.

    Parameters
    ----------
    source : str
        ``cbioportal:STUDY_ID``.

    Returns
    -------
    Remote
        Without a digest, because the datahub rebuilds its tarballs.

    Raises
    ------
    InputError
        If the study id is malformed.
    """
    study_id = source.removeprefix(STUDY_PREFIX)
    if not re.fullmatch(r"\w[\w.-]*", study_id):
        raise InputError(f'"{study_id}" is not a study id. Use the form cbioportal:kirc_tcga.')
    terms = "see the LICENSE file in the study; most are ODbL"
    return Remote(f"{study_id}.tar.gz", None, (f"{_DATAHUB_URL}/{study_id}.tar.gz",), terms)


def locate_study(source: str | Path) -> StudyLocation:
    """Locate a study, downloading it if it is given by id.

    Parameters
    ----------
    source : str or Path
        A directory, a tarball or ``cbioportal:STUDY_ID``. For an id, gene panels are searched for
        relative to the working directory.

    Returns
    -------
    StudyLocation
        The study and its gene panel directories.

    Raises
    ------
    InputError
        If `source` is none of these.
    """
    if str(source).startswith(STUDY_PREFIX):
        path, parent = download(get_study_remote(str(source))), Path.cwd()
    else:
        path = Path(source).expanduser().resolve()
        parent = path.parent
        if not path.exists():
            raise InputError(f"{source} does not exist. Check the path.")
        if not (path.is_dir() or is_archive(path)):
            raise InputError(
                f"{source} is not a .toml file or a cBioPortal study. "
                "Run `oncobench import` on it and the cohort's other files to write a .toml."
            )
    candidates = parent.parent / "reference_data" / "gene_panels", parent / "gene_panels"
    return StudyLocation(path, [directory for directory in candidates if directory.is_dir()])
