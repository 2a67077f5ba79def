"""Clinical covariates, such as age, sex, stage and grade.

Numeric covariates are unchanged. Categorical ones are one-hot encoded on the training levels.
"""

from oncobench import featurizer, featurizers


@featurizer(blocks=["clinical"])
def build() -> featurizers.Clinical:
    return featurizers.Clinical()
