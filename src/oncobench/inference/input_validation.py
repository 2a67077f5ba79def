"""Validation of a new cohort against a pipeline's block schemas.

Other patients in a cohort can cause it to be refused, but never change a patient's prediction
unless the caller asks for alignment.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from oncobench.arrays import Array
from oncobench.cohort import CLINICAL, Cohort
from oncobench.cohort.availability import add_availability, get_availability_mask
from oncobench.diagnostics import Diagnostic
from oncobench.errors import InputError, format_names
from oncobench.inference.block_schema import BlockSchema, InputTolerance, ValidationReport
from oncobench.inference.gene_ids import restore_gene_ids
from oncobench.inference.pipeline import FrozenPipeline
from oncobench.inference.shift import CohortShift

# Featurizers output every training column before selection, so batching bounds the memory use.
_BATCH_SIZE = 500
_FRACTION_TOLERANCE = 1e-9
# The code of a rejection for lacking a whole block, which says nothing about the other patients.
_MISSING_BLOCK = "missing-block"


@dataclass(frozen=True, eq=False)
class ValidatedInput:
    """The design matrix of the accepted patients, and the outcome of validation for all.

    Parameters
    ----------
    patients : Index of shape (n_accepted,)
        The accepted patients.
    X : ndarray of shape (n_accepted, n_features)
        The estimator's input.
    absent_fractions : Series of float, shape (n_patients,)
        The fraction of the total feature weight that is mean-imputed.
    rejection_reasons : Series of str, shape (n_patients,)
        Why a patient is not scored, or "".
    notes : list of str
        The gene overlap, warnings, and a summary of the rejections.
    warnings : Series of str, shape (n_patients,)
        Why a prediction is doubtful, or "".
    shifts : list of CohortShift
        The comparison of each matrix with training.
    """

    patients: pd.Index
    X: Array
    absent_fractions: pd.Series[float]
    rejection_reasons: pd.Series[str]
    notes: list[str]
    warnings: pd.Series[str]
    shifts: list[CohortShift]


def validate_input(
    pipeline: FrozenPipeline, cohort: Cohort, tolerance: InputTolerance
) -> ValidatedInput:
    """Check a cohort, and transform the patients who pass.

    Parameters
    ----------
    pipeline : FrozenPipeline
        Supplies the schemas and the transformation.
    cohort : Cohort
        The new patients.
    tolerance : InputTolerance
        The deviations to accept.

    Returns
    -------
    ValidatedInput

    Raises
    ------
    InputError
        If a required block is missing or invalid, or more patients fail the checks than pass.
    """
    cohort = restore_gene_ids(pipeline, cohort)
    report = ValidationReport(pd.Series("", cohort.patients, dtype=object), tolerance)
    optional_blocks, schemas = pipeline.optional_blocks, _select_schemas(pipeline, cohort)
    for schema in schemas.values():
        if len(schema.names):
            _check_coverage(schema, cohort, report, is_optional=schema.block in optional_blocks)
    for block in optional_blocks:
        _flag_missing_block(block, cohort, report)
    aligned = _align_cohort(pipeline, schemas, cohort, report)
    _check_rejection_rate(report)

    batches = _iterate_batches(aligned, report.accepted_patients)
    fractions = pd.concat(map(pipeline.compute_absent_fractions, batches))
    for block in fractions.columns:
        block_schema, checked = schemas.get(block), fractions[block]
        if block in optional_blocks:
            checked = checked[
                checked.index.isin(cohort.patients[get_availability_mask(cohort, [block])])
            ]
        unmeasured = block_schema.find_unmeasured(cohort) if block_schema else pd.Index([])
        _check_absent_fractions(block, checked, unmeasured, report, tolerance.max_absent)
    _check_rejection_rate(report)

    patients = report.accepted_patients
    X = np.vstack(
        [pipeline.fitted.transform(batch) for batch in _iterate_batches(aligned, patients)]
    )
    weights = pd.Series(pipeline.compute_block_weights(), dtype=float)
    overall = (fractions * weights / weights.sum()).sum(axis=1).reindex(cohort.patients)
    notes = report.notes + _summarize_rejections(report)
    warnings = pd.Series(
        {patient: "; ".join(report.warnings.get(patient, ())) for patient in patients}, dtype=object
    ).reindex(cohort.patients, fill_value="")
    return ValidatedInput(patients, X, overall, report.reasons, notes, warnings, report.shifts)


def _select_schemas(pipeline: FrozenPipeline, cohort: Cohort) -> dict[str, BlockSchema]:
    """Omit the optional blocks that no patient has, unless that leaves the model no input."""
    schemas = {
        name: schema
        for name, schema in pipeline.schemas.items()
        if name not in pipeline.optional_blocks
        or name in cohort.unusable
        or get_availability_mask(cohort, [name]).any()
    }
    has_input = any(len(schema.names) for schema in schemas.values())
    return schemas if has_input else dict(pipeline.schemas)


def _flag_missing_block(block: str, cohort: Cohort, report: ValidationReport) -> None:
    absent = cohort.patients[~get_availability_mask(cohort, [block])]
    if len(absent):
        report.flag_patients(absent, f"scored without {block} data")
        hint = "" if block in cohort.blocks else f' The cohort has no block named "{block}".'
        report.notes.append(
            f"{len(absent)} of {len(cohort.patients)} patients have no {block} data, and are "
            f"scored without it.{hint}"
        )


def _align_cohort(
    pipeline: FrozenPipeline,
    schemas: Mapping[str, BlockSchema],
    cohort: Cohort,
    report: ValidationReport,
) -> Cohort:
    clinical, blocks = cohort.clinical[[]], {}
    for name, schema in schemas.items():
        block = schema.align_block(cohort, report)
        if isinstance(block, pd.DataFrame):
            clinical = block
        elif name in pipeline.indicator_blocks:
            # A schema without inputs returns a placeholder that covers every patient.
            blocks[name] = block.subset(cohort.patients[get_availability_mask(cohort, [name])])
        else:
            blocks[name] = block
    aligned = Cohort(clinical, blocks, adjustments=cohort.adjustments)
    return add_availability(aligned, cohort, pipeline.indicator_blocks)


def _check_coverage(
    schema: BlockSchema, cohort: Cohort, report: ValidationReport, *, is_optional: bool
) -> None:
    """Reject the patients who lack a required block, and note how many inputs are measured."""
    block, max_absent = schema.block, report.tolerance.max_absent
    if block != CLINICAL:
        cohort.require_blocks([block])
        if block not in cohort.blocks:
            raise InputError(
                f"The model reads {block} ({_format_inputs(schema.names)}), but the cohort has "
                f'only {", ".join([CLINICAL, *cohort.blocks])}. Add a block named "{block}".'
            )
        if not is_optional:
            absent = cohort.patients.difference(cohort.blocks[block].patients)
            _reject_missing_block(block, absent, report)
    unmeasured, n_inputs = schema.find_unmeasured(cohort), len(schema.names)
    overlap = (
        f"{block}: {n_inputs - len(unmeasured)} of the model's {n_inputs} "
        f"{'covariates' if block == CLINICAL else 'genes'} are measured here"
        + (f"; absent: {_format_inputs(unmeasured)}." if len(unmeasured) else ".")
    )
    report.notes.append(overlap)
    if schema.opaque and len(unmeasured) > max_absent * n_inputs:
        raise InputError(f"{overlap} {_format_absence_hint(block)}")


def _check_absent_fractions(
    block: str,
    fractions: pd.Series[float],
    unmeasured: pd.Index,
    report: ValidationReport,
    max_absent: float,
) -> None:
    """Apply `max_absent`. Missing covariate values are exempt, unless a whole column is absent."""
    excess_mask = fractions > max_absent + _FRACTION_TOLERANCE
    if block == CLINICAL and not (len(unmeasured) and excess_mask.all()):
        _reject_missing_block(block, fractions.index[fractions > 1 - _FRACTION_TOLERANCE], report)
    elif excess_mask.any():
        listing = f"Not measured: {_format_inputs(unmeasured)}. " if len(unmeasured) else ""
        diagnostic = Diagnostic(
            "absent-input",
            f"over {max_absent:.0%} of the model's {block} input is absent",
            f"The median absent fraction, by weight, is {fractions[excess_mask].median():.0%}. "
            f"{listing}{_format_absence_hint(block)}",
        )
        report.reject_patients(fractions.index[excess_mask], diagnostic)


def _reject_missing_block(block: str, patients: pd.Index, report: ValidationReport) -> None:
    report.reject_patients(patients, Diagnostic(_MISSING_BLOCK, f"no {block} data"))


def _format_inputs(names: pd.Index) -> str:
    return format_names(names.tolist(), 5)


def _format_absence_hint(block: str) -> str:
    option = "covariates= (--covariates)" if block == CLINICAL else "genes_of= (--genes-of DATASET)"
    return f"Refit on the inputs of both cohorts with {option}, or raise max_absent (--max-absent)."


def _check_rejection_rate(report: ValidationReport) -> None:
    """Raise if more patients fail a check than pass, since the rest probably pass by chance."""
    counts = report.reasons[report.reasons != ""].value_counts()
    failures = counts[
        [report.diagnostics[reason].code != _MISSING_BLOCK for reason in counts.index]
    ]
    n_accepted = len(report.accepted_patients)
    if not n_accepted or failures.sum() > n_accepted:
        reason = (failures if len(failures) else counts).index[0]
        hint = report.diagnostics[reason].hint or "Check that the files use the same patient ids."
        raise InputError(
            f"For {counts[reason]} of {len(report.reasons)} patients, {reason}. {hint}"
        )


def _summarize_rejections(report: ValidationReport) -> list[str]:
    counts, n_patients = report.reasons.value_counts(), len(report.reasons)
    return [
        f"Not scored, {counts[reason]} of {n_patients} patients: {reason}. "
        f"{diagnostic.hint}".strip()
        for reason, diagnostic in report.diagnostics.items()
    ]


def _iterate_batches(cohort: Cohort, patients: pd.Index) -> Iterator[Cohort]:
    for start in range(0, len(patients), _BATCH_SIZE):
        yield cohort.view(patients[start : start + _BATCH_SIZE], [CLINICAL, *cohort.blocks])
