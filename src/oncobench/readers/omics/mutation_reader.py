"""Reading of the files under ``[mutations]``: MAFs, the sequenced list and gene panels."""

from oncobench.cohort import Mutations
from oncobench.readers.clinical.samples import SampleIndex
from oncobench.readers.format_1 import adapt_mutations_spec
from oncobench.readers.omics.gdc import get_file_sample, read_sample_sheet
from oncobench.readers.omics.maf import VariantCalls, find_maf_files
from oncobench.readers.omics.mutation_block import build_mutation_block
from oncobench.readers.omics.panel_files import read_mutation_panels, read_name_list
from oncobench.readers.omics.symbols import SymbolMapper
from oncobench.readers.spec import MutationsSpec, to_list


def read_mutations(
    spec: MutationsSpec, sample_index: SampleIndex, mapper: SymbolMapper
) -> Mutations:
    """Read a mutations block from files.

    Parameters
    ----------
    spec : MutationsSpec
        Files and settings.
    sample_index : SampleIndex
        Joins ids to patients, and receives diagnostics.
    mapper : SymbolMapper
        Maps gene names.

    Returns
    -------
    Mutations
        Calls of the sequenced patients.

    Raises
    ------
    MissingPanelError
        If the panel of a selected sample is not defined.
    InputError
        If a file is invalid.
    """
    spec = adapt_mutations_spec(spec)
    panels, panel_ids = read_mutation_panels(spec, sample_index)
    sheet = read_sample_sheet(spec.sample_sheet, sample_index) if spec.sample_sheet else {}
    paths = to_list(spec.path)
    calls, sheet_ids = VariantCalls(spec), []
    for path in find_maf_files(paths):
        sheet_ids.append(get_file_sample(path, sheet))
        calls.add_file(path, sheet_ids[-1])
    if spec.sequenced:
        sequenced = read_name_list(spec.sequenced, "case_list_ids")
    else:
        sequenced = [*panel_ids, *calls.sequenced, *filter(None, sheet_ids)]
    return build_mutation_block(
        calls,
        spec,
        sample_index,
        mapper,
        file_name=paths[0].name,
        sequenced=sequenced or None,
        panels=panels,
    )
