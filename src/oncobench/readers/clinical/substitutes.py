"""Default covariates whose column was chosen only because a preferred one is empty."""

from collections.abc import Iterator, Sequence

from oncobench.diagnostics import Diagnostic
from oncobench.readers.clinical.columns import ClinicalData
from oncobench.readers.clinical.vocabulary import COVARIATE_ALIASES
from oncobench.readers.codes import COVARIATE_SUBSTITUTED
from oncobench.readers.tabular.cells import normalize_header

# In a larger file, an empty column is taken to be unused.
_MAX_PATIENTS = 9


def report_substitutes(
    clinical: ClinicalData, requested_names: Sequence[str], n_patients: int
) -> Iterator[Diagnostic]:
    """Report each covariate that a file with more patients might read from another column.

    Parameters
    ----------
    clinical : ClinicalData
        Joined clinical columns.
    requested_names : sequence of str
        The columns that the user listed, which are never substitutes.
    n_patients : int
        Size of the cohort.

    Yields
    ------
    Diagnostic
    """
    if n_patients > _MAX_PATIENTS:
        return
    for role, aliases in COVARIATE_ALIASES.items():
        columns = [column for key in aliases for column in clinical.columns if column.key == key]
        used = next((column for column in columns if column.distinct_values), None)
        if used and used.key not in (columns[0].key, *map(normalize_header, requested_names)):
            yield Diagnostic(
                COVARIATE_SUBSTITUTED.format(role),
                f'{role} is read from "{used.name}" only because "{columns[0].name}" is empty for '
                f"these {n_patients} patients.",
                "List the column that training used in `covariates` under [clinical] in the TOML.",
            )
