"""The stored keys of the records in a saved model's ``state``.

Every tag and key here is part of the format and never changes, whatever the Python names become.
`model_info` has the keys of ``info``, and `builtin_classes` those of the built-in estimators,
featurizers and selectors.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from oncobench.cohort import Columns
from oncobench.inference.covariate_schema import CovariateSchema
from oncobench.inference.fingerprints import PatientFingerprints, RecordFilter
from oncobench.inference.id_hashes import IdHashes
from oncobench.inference.matrix_schema import MatrixSchema
from oncobench.inference.mutation_schema import MutationSchema
from oncobench.inference.pipeline import FrozenPipeline, WeightedBranch
from oncobench.inference.profile_sketches import MatrixSketch, MutationSketch
from oncobench.inference.scales import CovariateRange, FeatureScale
from oncobench.inference.shift import FeatureDistribution
from oncobench.pipeline.fitted import FittedBranch, FittedPipeline, FittedScaler
from oncobench.pipeline.preprocessing import FittedPreprocessor
from oncobench.pipeline.selection import SelectionStage
from oncobench.tasks import Task

# A record's values by stored key.
type StoredFields = Mapping[str, Any]

_OPTIONAL_KEYS = {
    "flexible_comparator",
    "redacted",
    "distributions",
    "moments",
    "ranked",
    "blocks",
    "widths",
}


@dataclass(frozen=True)
class RecordSchema[T]:
    """The conversion between one record class and its stored fields.

    Parameters
    ----------
    record_class : type
        The class.
    to_fields : callable
        ``to_fields(record)`` returns the values by stored key.
    from_fields : callable
        ``from_fields(fields, task)`` creates the record. The task is stored once, in ``info``.
    """

    record_class: type[T]
    to_fields: Callable[[T], StoredFields]
    from_fields: Callable[[StoredFields, Task], T]


def get_stored_fields(record: object, attributes: Mapping[str, str]) -> dict[str, Any]:
    """Get a record's values, without the keys of format 2 whose value is None or ().

    Parameters
    ----------
    record : object
        The record.
    attributes : mapping of str to str
        The attribute of each stored key.

    Returns
    -------
    dict
        Values by stored key.
    """
    values = {key: getattr(record, name) for key, name in attributes.items()}
    unset = {
        key
        for key, value in values.items()
        if value is None or (isinstance(value, tuple) and not value)
    }
    return {key: value for key, value in values.items() if key not in unset & _OPTIONAL_KEYS}


def _map_attributes[T](record_class: type[T], attributes: Mapping[str, str]) -> RecordSchema[T]:
    """Create the schema of a dataclass from its table of stored key to attribute."""
    return RecordSchema(
        record_class,
        lambda record: get_stored_fields(record, attributes),
        lambda fields, _: record_class(**{attributes[key]: fields[key] for key in fields}),
    )


def _map_keys[T](record_class: type[T], keys: str) -> RecordSchema[T]:
    """Create the schema of a dataclass whose attributes are named like its stored keys."""
    return _map_attributes(record_class, {key: key for key in keys.split()})


def _flatten_pipeline(pipeline: FrozenPipeline) -> StoredFields:
    fitted = pipeline.fitted
    return {
        "name": pipeline.name,
        "parts": pipeline.weighted_branches,
        "centre": fitted.scaler.center,
        "scale": fitted.scaler.scale,
        "estimator": fitted.estimator,
        "calibration": fitted.calibration,
        "needs": pipeline.schemas,
    } | ({"missing_blocks": "keep"} if pipeline.missing_blocks == "keep" else {})


def _restore_pipeline(fields: StoredFields, task: Task) -> FrozenPipeline:
    parts: tuple[WeightedBranch, ...] = fields["parts"]
    fitted = FittedPipeline(
        task=task,
        branches=tuple(part.branch for part in parts),
        scaler=FittedScaler(center=fields["centre"], scale=fields["scale"]),
        estimator=fields["estimator"],
        calibration=fields["calibration"],
    )
    return FrozenPipeline(
        name=fields["name"],
        fitted=fitted,
        feature_weights=tuple(part.weights for part in parts),
        schemas=fields["needs"],
        missing_blocks=fields.get("missing_blocks", "drop"),
    )


def _flatten_branch(weighted: WeightedBranch) -> StoredFields:
    return {
        "encoding": weighted.branch.preprocessor,
        "stages": weighted.branch.stages,
        "weights": weighted.weights,
    }


def _restore_branch(fields: StoredFields, _: Task) -> WeightedBranch:
    branch = FittedBranch(preprocessor=fields["encoding"], stages=fields["stages"])
    return WeightedBranch(branch=branch, weights=fields["weights"])


def _flatten_preprocessor(preprocessor: FittedPreprocessor) -> StoredFields:
    return {
        "featurizers": list(preprocessor.featurizers),
        "keep": preprocessor.column_indices,
        "means": preprocessor.means,
        "columns": preprocessor.columns,
    } | get_stored_fields(preprocessor, {"blocks": "blocks", "widths": "widths"})


def _restore_preprocessor(fields: StoredFields, _: Task) -> FittedPreprocessor:
    return FittedPreprocessor(
        featurizers=fields["featurizers"],
        column_indices=fields["keep"],
        means=fields["means"],
        columns=fields["columns"],
        blocks=fields.get("blocks", ()),
        widths=fields.get("widths", ()),
    )


_BLOCK_ATTRIBUTES = {"block": "block", "names": "names", "opaque": "opaque"}

RECORD_SCHEMAS: Mapping[str, RecordSchema[Any]] = {
    "pipeline": RecordSchema(FrozenPipeline, _flatten_pipeline, _restore_pipeline),
    "part": RecordSchema(WeightedBranch, _flatten_branch, _restore_branch),
    "encoding": RecordSchema(FittedPreprocessor, _flatten_preprocessor, _restore_preprocessor),
    "columns": _map_attributes(
        Columns, {"name": "name", "gene": "gene", "block": "block", "kind": "kind"}
    ),
    "stage": _map_attributes(
        SelectionStage, {"order": "order", "projection": "projection", "width": "width"}
    ),
    "covariates": _map_attributes(
        CovariateSchema,
        _BLOCK_ATTRIBUTES
        | {
            "levels": "levels",
            "binary": "binary_names",
            "ranges": "ranges",
            "redacted": "redacted_names",
        },
    ),
    "range": _map_attributes(
        CovariateRange,
        {
            "low": "training_min",
            "high": "training_max",
            "least": "lower_limit",
            "most": "upper_limit",
        },
    ),
    "measurements": _map_attributes(
        MatrixSchema,
        _BLOCK_ATTRIBUTES
        | {
            "transform": "transform",
            "features": "n_features",
            "scales": "scales",
            "negative": "min_negative_fraction",
            "distributions": "distributions",
            "moments": "moments",
            "ranked": "ranked_features",
        },
    ),
    "scale": _map_attributes(
        FeatureScale,
        {"names": "names", "means": "means", "spreads": "spreads", "usual": "distance_quantile"},
    ),
    "calls": _map_attributes(
        MutationSchema, _BLOCK_ATTRIBUTES | {"carriers": "carrier_counts", "genes": "gene_counts"}
    ),
    "fingerprints": _map_keys(IdHashes, "salt hashes"),
    # Format 2.
    "distribution": _map_keys(
        FeatureDistribution,
        "names means stds z_means z_variances n_patients top_share squared_shares "
        "energy_variance max_energy",
    ),
    "patients": _map_keys(PatientFingerprints, "salt coding filters sketches cohort_hash"),
    "record-filter": _map_keys(RecordFilter, "fields bits null_rate"),
    "matrix-sketch": _map_keys(MatrixSketch, "block names means stds phases"),
    "mutation-sketch": _map_keys(
        MutationSketch, "block salt common_genes panel_genes bits offsets hit_rates"
    ),
}

# The top level of ``state``: stored key to attribute of `ModelContents`.
STATE_ATTRIBUTES = {
    "pipeline": "pipeline",
    "comparator": "comparator",
    "flexible_comparator": "flexible_comparator",
    "trained_on": "fingerprints",
}
