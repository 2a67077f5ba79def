"""The indicators of who has each block, which every candidate gets under `--missing-blocks keep`.

The underscore keeps this file out of plugin discovery, and so out of `--featurizers all`.
"""

from oncobench import featurizer, featurizers


@featurizer(blocks=[])
def build() -> featurizers.Availability:
    return featurizers.Availability()
