"""Conversion of one flat DataFrame of new patients, as MLflow serving passes it, to a Cohort."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from oncobench.cohort import CLINICAL, EFFECTS, Cohort, Matrix, Mutations
from oncobench.cohort.blocks import to_text_index
from oncobench.errors import InputError
from oncobench.inference.block_schema import BlockSchema
from oncobench.inference.covariate_schema import CovariateSchema
from oncobench.inference.matrix_schema import MODEL_SCALE_TRANSFORM
from oncobench.inference.mutation_schema import MutationSchema
from oncobench.inference.pipeline import FrozenPipeline
from oncobench.readers import from_frames
from oncobench.readers.tabular.cells import to_text


def get_input_columns(schema: BlockSchema) -> dict[str, str]:
    """Return the flat table's column name for each input of a block.

    Parameters
    ----------
    schema : BlockSchema
        The block's schema.

    Returns
    -------
    dict of str to str
        For example ``{"age": "age"}`` or ``{"TP53": "TP53 mutations"}``.
    """
    suffix = "" if schema.block == CLINICAL else f" {schema.block}"
    return {name: f"{name}{suffix}" for name in schema.names}


def get_indicator_columns(pipeline: FrozenPipeline) -> dict[str, str]:
    """Return the flat table's column for each block of which only the availability is read.

    Parameters
    ----------
    pipeline : FrozenPipeline
        Supplies the schemas.

    Returns
    -------
    dict of str to str
        For example ``{"protein": "has protein"}``.
    """
    return {
        block: f"has {block}"
        for block in pipeline.indicator_blocks
        if block not in pipeline.schemas or not len(pipeline.schemas[block].names)
    }


def convert_flat_table(table: pd.DataFrame, pipeline: FrozenPipeline) -> Cohort:
    """Split a flat table into the blocks that a pipeline reads.

    Parameters
    ----------
    table : DataFrame of shape (n_patients, n_columns)
        Columns are named as by `get_input_columns`. An input with no column is unmeasured. A row
        without any value of an optional block lacks that block.
    pipeline : FrozenPipeline
        Supplies the schemas.

    Returns
    -------
    Cohort
        Its patient ids are the zero-padded row numbers.

    Raises
    ------
    InputError
        If the table is empty, lacks a required block, or has duplicate columns or invalid values.
    """
    if not len(table):
        raise InputError("data has no rows. Give one row per patient.")
    if table.columns.has_duplicates:
        name = table.columns[table.columns.duplicated()][0]
        raise InputError(f'data has more than one column named "{name}". Remove the duplicate.')
    table = table.set_axis(to_text_index(f"{row:09d}" for row in range(len(table))))
    clinical, blocks = table[[]], dict[str, Matrix | Mutations]()
    for block, schema in pipeline.schemas.items():
        is_optional = block in pipeline.optional_blocks
        values = _select_block_columns(table, schema, is_optional=is_optional)
        values = values.dropna(how="all") if is_optional else values
        if values.empty:
            continue
        if isinstance(schema, CovariateSchema):
            covariates, categorical = list(values.columns), list(schema.levels)
            clinical = from_frames(values, covariates=covariates, categorical=categorical).clinical
        elif isinstance(schema, MutationSchema):
            requires_effects = schema.opaque or pipeline.requires_effects
            blocks[block] = _parse_mutations(values, requires_effects)
        else:
            blocks[block] = _parse_matrix(values, block)
    for block, column in get_indicator_columns(pipeline).items():
        patients = table.index[_parse_indicator(table, column)]
        blocks[block] = Matrix.from_frame(table.loc[patients, []])
    return Cohort(clinical, blocks)


def _parse_indicator(table: pd.DataFrame, column: str) -> pd.Series[bool]:
    if column not in table or not table[column].isin([0, 1]).all():
        raise InputError(f'data needs the column "{column}", with 1 or 0 in every row.')
    return table[column].astype(bool)


def _select_block_columns(
    table: pd.DataFrame, schema: BlockSchema, *, is_optional: bool
) -> pd.DataFrame:
    columns = get_input_columns(schema)
    names_by_column = {column: name for name, column in columns.items() if column in table}
    if columns and not names_by_column and not is_optional:
        raise InputError(
            f"data has none of the model's {schema.block} columns, such as "
            f'"{next(iter(columns.values()))}". model.inputs["column"] lists them.'
        )
    return table[list(names_by_column)].rename(columns=names_by_column)


def _parse_matrix(values: pd.DataFrame, block: str) -> Matrix:
    try:
        numbers = values.where(values.notna(), np.nan).astype(float)
        return replace(Matrix.from_frame(numbers), transform=MODEL_SCALE_TRANSFORM)
    except (TypeError, ValueError) as error:
        raise InputError(f"The {block} columns of data must be numeric: {error}.") from None


def _parse_mutations(cells: pd.DataFrame, requires_effects: bool) -> Mutations:
    cells = cells.sort_index(axis=1)
    calls = [
        (patient, gene, effect)
        for gene in cells.columns
        for patient, cell in cells[gene].dropna().items()
        for effect in _parse_effects(gene, cell, requires_effects)
    ]
    patients, genes, effects = np.array(calls, dtype=object).reshape(-1, 3).T
    mutations = Mutations.from_calls(
        patients, genes, effects, sequenced=cells.index, panel=cells.columns
    )
    return replace(mutations, unknown=sparse.csr_array(cells.isna().to_numpy()))


def _parse_effects(gene: str, cell: object, requires_effects: bool) -> list[str]:
    """Return one effect per call, from a call count or a delimited list of effects."""
    text = to_text(int(cell) if isinstance(cell, bool | np.bool_) else cell)
    if text == "0" or (text.isdecimal() and not requires_effects):
        return ["other"] * int(text)
    effects = re.split(r"[\s,;]+", text.lower())
    if not set(effects) <= set(EFFECTS):
        raise InputError(
            f'The column "{gene} mutations" has the value "{text}". Give 0 for wild type, '
            f"{'' if requires_effects else 'a number of calls, '}or an effect for each call, from: "
            f"{', '.join(EFFECTS)}. A missing value means that the gene was not assayed."
        )
    return effects
