"""Built-in models as scikit-learn estimators, each imported on first access."""

from typing import TYPE_CHECKING

from oncobench._lazy import attach_lazy_exports

if TYPE_CHECKING:
    from oncobench.algorithms.models.baseline import ClassShares as ClassShares
    from oncobench.algorithms.models.baseline import KaplanMeier as KaplanMeier
    from oncobench.algorithms.models.boosting import XGBoost as XGBoost
    from oncobench.algorithms.models.boosting import XGBoostCox as XGBoostCox
    from oncobench.algorithms.models.clinical_first import ClinicalFirst as ClinicalFirst
    from oncobench.algorithms.models.clinical_first import ClinicalFirstCox as ClinicalFirstCox
    from oncobench.algorithms.models.cox import Cox as Cox
    from oncobench.algorithms.models.cox import Coxnet as Coxnet
    from oncobench.algorithms.models.forest import Forest as Forest
    from oncobench.algorithms.models.forest import SurvivalForest as SurvivalForest
    from oncobench.algorithms.models.forest import Tree as Tree
    from oncobench.algorithms.models.logistic import Logistic as Logistic
    from oncobench.algorithms.models.naive_bayes import NaiveBayes as NaiveBayes
    from oncobench.algorithms.models.svm import SVM as SVM
    from oncobench.algorithms.models.svm import LinearSVM as LinearSVM
    from oncobench.algorithms.networks.deepsurv import DeepSurv as DeepSurv
    from oncobench.algorithms.networks.gene_net import GeneNet as GeneNet
    from oncobench.algorithms.networks.mlp import MLP as MLP

__getattr__, __all__ = attach_lazy_exports(
    __name__,
    {
        "algorithms.models.additive": ["AdditiveCox", "AdditiveLogistic"],
        "algorithms.models.baseline": ["ClassShares", "KaplanMeier"],
        "algorithms.models.boosting": ["XGBoost", "XGBoostCox"],
        "algorithms.models.clinical_first": ["ClinicalFirst", "ClinicalFirstCox"],
        "algorithms.models.cox": ["Cox", "Coxnet"],
        "algorithms.models.forest": ["Forest", "SurvivalForest", "Tree"],
        "algorithms.models.logistic": ["Logistic"],
        "algorithms.models.naive_bayes": ["NaiveBayes"],
        "algorithms.models.svm": ["SVM", "LinearSVM"],
        "algorithms.networks.deepsurv": ["DeepSurv"],
        "algorithms.networks.gene_net": ["GeneNet"],
        "algorithms.networks.mlp": ["MLP"],
    },
)
