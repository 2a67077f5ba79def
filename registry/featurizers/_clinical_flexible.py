"""The terms of the flexible clinical comparator.

The underscore keeps this file out of plugin discovery, and so out of `--featurizers all`.
"""

from oncobench import featurizer, featurizers


@featurizer(blocks=["clinical"])
def build() -> featurizers.FlexibleClinical:
    return featurizers.FlexibleClinical()
