"""Mutation count per effect and gene of a panel.

The effects are missense, nonsense, shift (any insertion or deletion, in frame or not) and splice.

Options
-------
genes: Genes of the panel. The default is the lung study's 36 literature genes.
frequency: Add the genes mutated in more than this fraction of the training patients; 1 adds none.
    The default is 0.25 without `genes`, and otherwise no gene is added.
binary: Output 0/1 indicators instead of counts.
"""

from oncobench import featurizer, featurizers


@featurizer(blocks=["mutations"])
def build(
    genes: list[str] | str | None = None, frequency: float | None = None, binary: bool = False
) -> featurizers.GeneEffects:
    return featurizers.GeneEffects(genes, frequency, binary)
