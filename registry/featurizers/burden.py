"""Mutation burden: log(1 + number of variant calls).

Calls are counted in the genes assayed for every training patient. The value is missing for a
patient whose sequencing panel lacks any of those genes.
"""

from oncobench import featurizer, featurizers


@featurizer(blocks=["mutations"])
def build() -> featurizers.Burden:
    return featurizers.Burden()
