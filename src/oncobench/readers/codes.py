"""Codes of the diagnostics in ``Cohort.notes`` that code outside the readers branches on."""

UNCLASSIFIED_VARIANTS = "unclassified-variants"
"""The mutation table has no variant class column, so every call has the effect "other"."""

NEGATIVES_CLIPPED = "negatives-clipped"
"""A log transform set negative values of a matrix to zero, so it cannot be undone."""

COVARIATE_SUBSTITUTED = "{}-substituted"
"""The covariate that fills the template is read from a second-choice column of a small file."""

COVARIATE_UNAVAILABLE = "covariate-unavailable"
"""An optional covariate is absent or invalid, and was not loaded."""
GENE_IDS_UNMAPPED = "gene-ids-unmapped"

COLUMNS_UNUSED = "columns-unused"
"""Columns that look like an age, a stage or an outcome are in no covariate or task."""
