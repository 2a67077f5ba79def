"""Copy number of every gene, with no further transform."""

from oncobench import featurizer, featurizers


@featurizer(blocks=["copy-number"])
def build() -> featurizers.MatrixColumns:
    return featurizers.MatrixColumns("copy-number")
