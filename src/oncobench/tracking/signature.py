"""The MLflow signature of a fitted model's flat input table and its predictions."""

import pandas as pd

from oncobench.inference.block_schema import BlockSchema
from oncobench.inference.covariate_schema import CovariateSchema
from oncobench.inference.flat_table import get_indicator_columns, get_input_columns
from oncobench.inference.model import FrozenModel
from oncobench.inference.mutation_schema import MutationSchema
from oncobench.tracking.mlflow_internals import import_mlflow


def build_signature(model: FrozenModel, predictions: pd.DataFrame) -> dict[str, str | None]:
    """Build the ``signature`` member of an MLmodel file.

    Parameters
    ----------
    model : FrozenModel
    predictions : DataFrame
        Any result of ``model.predict``.

    Returns
    -------
    dict
        Every input is optional, since the model imputes an absent value or refuses the row.
    """
    import_mlflow()
    from mlflow.models import ModelSignature
    from mlflow.types import ColSpec, Schema

    pipeline = model.contents.pipeline

    def is_text(schema: BlockSchema, name: str) -> bool:
        if isinstance(schema, MutationSchema):
            return schema.opaque or pipeline.requires_effects
        return isinstance(schema, CovariateSchema) and name in schema.levels

    inputs = [
        ColSpec("string" if is_text(schema, name) else "double", column, required=False)
        for schema in pipeline.schemas.values()
        for name, column in get_input_columns(schema).items()
    ]
    inputs += [ColSpec("double", name, False) for name in get_indicator_columns(pipeline).values()]
    outputs = [
        ColSpec("double" if pd.api.types.is_numeric_dtype(dtype) else "string", name, False)
        for name, dtype in predictions.dtypes.items()
    ]
    return ModelSignature(Schema(inputs) if inputs else None, Schema(outputs)).to_dict()
