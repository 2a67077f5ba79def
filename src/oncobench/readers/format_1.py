"""The reading rules that a saved model of format 1 was trained under, and still needs.

They apply within a context, so that they also reach the files that a dataset plugin reads.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace

from oncobench.readers.spec import MutationsSpec

USES_FORMAT_1_RULES = ContextVar("uses_format_1_rules", default=False)
"""Whether to omit call filters, copy-number panels and the detection of non-integer counts."""


@contextmanager
def use_format_1_rules(is_enabled: bool) -> Iterator[None]:
    """Set `USES_FORMAT_1_RULES` for the duration of a block.

    Parameters
    ----------
    is_enabled : bool
        Whether the data is read for a model of format 1.

    Yields
    ------
    None
    """
    with USES_FORMAT_1_RULES.set(is_enabled):
        yield


def adapt_mutations_spec(spec: MutationsSpec) -> MutationsSpec:
    """Turn off the call filters that format 1 did not have, if its rules apply.

    Parameters
    ----------
    spec : MutationsSpec
        The dataset's settings.

    Returns
    -------
    MutationsSpec
    """
    if not USES_FORMAT_1_RULES.get():
        return spec
    keep = spec.keep if "Splice_Region" in spec.drop else {"*": ["Splice_Region"], **spec.keep}
    return replace(spec, quality_filter=False, split_genes=False, keep=keep)
