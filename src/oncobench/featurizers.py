"""The built-in featurizers. Each is imported on first use."""

from typing import TYPE_CHECKING

from oncobench._lazy import attach_lazy_exports

if TYPE_CHECKING:
    from oncobench.algorithms.featurizers.availability import Availability as Availability
    from oncobench.algorithms.featurizers.clinical import Clinical as Clinical
    from oncobench.algorithms.featurizers.flexible_clinical import (
        FlexibleClinical as FlexibleClinical,
    )
    from oncobench.algorithms.featurizers.matrix import MatrixColumns as MatrixColumns
    from oncobench.algorithms.featurizers.mutations import Burden as Burden
    from oncobench.algorithms.featurizers.mutations import EffectCounts as EffectCounts
    from oncobench.algorithms.featurizers.mutations import GeneCounts as GeneCounts
    from oncobench.algorithms.featurizers.mutations import GeneEffects as GeneEffects
    from oncobench.algorithms.featurizers.mutations import Mutated as Mutated

__getattr__, __all__ = attach_lazy_exports(
    __name__,
    {
        "algorithms.featurizers.availability": ["Availability"],
        "algorithms.featurizers.clinical": ["Clinical"],
        "algorithms.featurizers.flexible_clinical": ["FlexibleClinical"],
        "algorithms.featurizers.matrix": ["MatrixColumns"],
        "algorithms.featurizers.mutations": [
            "Burden",
            "EffectCounts",
            "GeneCounts",
            "GeneEffects",
            "Mutated",
        ],
    },
)
