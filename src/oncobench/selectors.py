"""Built-in feature selectors as scikit-learn transformers, each imported on first access."""

from typing import TYPE_CHECKING

from oncobench._lazy import attach_lazy_exports

if TYPE_CHECKING:
    from oncobench.algorithms.networks.selector import GeneNetRanker as GeneNetRanker
    from oncobench.algorithms.selectors.cox_score import CoxScore as CoxScore
    from oncobench.algorithms.selectors.forward_nb import ForwardNB as ForwardNB
    from oncobench.algorithms.selectors.forward_svm import ForwardSVM as ForwardSVM
    from oncobench.algorithms.selectors.logistic_rank import LogisticRank as LogisticRank
    from oncobench.algorithms.selectors.mrmr import MRMR as MRMR
    from oncobench.algorithms.selectors.nb_ratio import NBRatio as NBRatio
    from oncobench.algorithms.selectors.pca import PCA as PCA
    from oncobench.algorithms.selectors.univariate import Anova as Anova
    from oncobench.algorithms.selectors.univariate import KeepAll as KeepAll
    from oncobench.algorithms.selectors.univariate import Variance as Variance

__getattr__, __all__ = attach_lazy_exports(
    __name__,
    {
        "algorithms.selectors.cox_score": ["CoxScore"],
        "algorithms.selectors.forward_nb": ["ForwardNB"],
        "algorithms.selectors.forward_svm": ["ForwardSVM"],
        "algorithms.selectors.logistic_rank": ["LogisticRank"],
        "algorithms.selectors.mrmr": ["MRMR"],
        "algorithms.selectors.nb_ratio": ["NBRatio"],
        "algorithms.selectors.pca": ["PCA"],
        "algorithms.selectors.univariate": ["Anova", "KeepAll", "Variance"],
        "algorithms.networks.selector": ["GeneNetRanker"],
    },
)
