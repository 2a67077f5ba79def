"""Expression of every gene, with no further transform."""

from oncobench import featurizer, featurizers


@featurizer(blocks=["expression"])
def build() -> featurizers.MatrixColumns:
    return featurizers.MatrixColumns("expression")
