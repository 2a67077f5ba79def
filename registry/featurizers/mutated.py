"""Binary mutation status of every gene.

Options
-------
genes: Restrict the features to these genes.
"""

from oncobench import featurizer, featurizers


@featurizer(blocks=["mutations"])
def build(genes: list[str] | str | None = None) -> featurizers.Mutated:
    return featurizers.Mutated(genes)
