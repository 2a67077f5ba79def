"""The stored keys of the built-in estimators, featurizers and selectors.

`BUILTIN_ATTRIBUTES` maps each public class name to its table of stored key to attribute. Class
names and stored keys are part of format 1 and never change. To rename the attribute ``trees_`` to
``n_trees_``, replace ``"trees_"`` with ``trees_="n_trees_"`` in its row.
"""

from oncobench import estimators, featurizers, selectors


def _map_keys(*keys: str, **renamed: str) -> dict[str, str]:
    """Map each of `keys` to the attribute of the same name, and add `renamed`."""
    return {key: key for key in keys} | renamed


_FITTED = _map_keys("n_features_in_")
_CLASSIFIER = _FITTED | _map_keys("classes_")
_LINEAR_CLASSIFIER = _CLASSIFIER | _map_keys("coef_", "intercept_")
_PROPORTIONAL_HAZARDS = _FITTED | _map_keys("event_times_", "log_baseline_")
_TREE = _map_keys(
    "max_depth",
    "min_samples_leaf",
    "random_state",
    "thresholds_",
    trees_="n_trees_",
    links_="nodes_",
)
_FOREST = _TREE | _map_keys("n_estimators", "max_features", "bootstrap")
_BOOSTING = _map_keys(
    "n_estimators",
    "learning_rate",
    "max_depth",
    "min_child_weight",
    "colsample_bytree",
    "max_bin",
    "random_state",
    "booster_",
)

_ESTIMATORS = {
    "AdditiveCox": _PROPORTIONAL_HAZARDS | _map_keys("random_state", "variances_", "coef_"),
    "AdditiveLogistic": _LINEAR_CLASSIFIER | _map_keys("random_state", "variances_"),
    "ClassShares": _CLASSIFIER | _map_keys(shares_="class_prior_"),
    "ClinicalFirst": _LINEAR_CLASSIFIER | _map_keys("random_state", "blocks_"),
    "ClinicalFirstCox": _PROPORTIONAL_HAZARDS | _map_keys("random_state", "blocks_", "coef_"),
    "Cox": _PROPORTIONAL_HAZARDS | _map_keys("alpha", "per_column", "coef_"),
    "Coxnet": _PROPORTIONAL_HAZARDS | _map_keys("alpha", "l1_ratio", "coef_"),
    "Forest": _CLASSIFIER | _FOREST | _map_keys(shares_="node_probabilities_"),
    "KaplanMeier": _FITTED | _map_keys("event_times_", "survival_"),
    "LinearSVM": _LINEAR_CLASSIFIER | _map_keys("C"),
    "Logistic": _LINEAR_CLASSIFIER | _map_keys("C"),
    "NaiveBayes": _LINEAR_CLASSIFIER
    | _map_keys("alpha", "precision_", "mean_", gaussian_="gaussian_indices_"),
    "SVM": _CLASSIFIER
    | _map_keys("C", "gamma", "per_column")
    | _map_keys("gamma_", "intercept_", "dual_coef_")
    | _map_keys(vectors_="support_vectors_", norms_="squared_norms_"),
    "SurvivalForest": _FITTED
    | _FOREST
    | _map_keys("event_times_", "event_leaves_")
    | _map_keys(risks_="node_risks_", drops_="survival_decrements_"),
    "Tree": _CLASSIFIER | _TREE | _map_keys(shares_="node_probabilities_"),
    "XGBoost": _CLASSIFIER | _BOOSTING,
    "XGBoostCox": _PROPORTIONAL_HAZARDS | _BOOSTING,
}

_SELECTOR = _FITTED | _map_keys("k", "order_")
_RANKER = _SELECTOR | _map_keys("scores_")
_FORWARD_SELECTOR = (
    _SELECTOR
    | _map_keys("folds", "patience", "stop", "random_state")
    | _map_keys("steps_", "path_")
)

_SELECTORS = {
    "Anova": _RANKER,
    "CoxScore": _RANKER,
    "ForwardNB": _FORWARD_SELECTOR | _map_keys("smoothing"),
    "ForwardSVM": _FORWARD_SELECTOR
    | _map_keys("kernel", "C", "gamma", "standardise", "exact", "shortlist"),
    "KeepAll": _FITTED | _map_keys("order_"),
    "LogisticRank": _RANKER | _map_keys("errors_"),
    "MRMR": _RANKER,
    "NBRatio": _RANKER | _map_keys("smoothing"),
    "PCA": _FITTED
    | _map_keys("k", "variance", "mean_", "scale_", "components_", "explained_variance_ratio_"),
    "Variance": _RANKER,
}

_NETWORK = (
    _map_keys("hidden", "layers", "activation", "decay", "optimizer", "rate", "epochs")
    | _map_keys("init", "precision", "random_state")
    | _map_keys("weights_", "biases_")
)
_MLP = _CLASSIFIER | _NETWORK | _map_keys("batch", "bootstrap", "restarts")

_NETWORKS = {
    "DeepSurv": _PROPORTIONAL_HAZARDS | _NETWORK,
    "GeneNet": _MLP | _map_keys("groups", "names_", "genes_", "nodes_"),
    "GeneNetRanker": _RANKER
    | _map_keys("hidden", "decay", "epochs", "bootstrap", "groups", "random_state"),
    "MLP": _MLP,
}

_GENE_PANEL = _map_keys("genes", "frequency", "binary", "genes_")

_FEATURIZERS = {
    "Availability": _map_keys("blocks_"),
    "Burden": _map_keys("genes_"),
    "Clinical": _map_keys("levels_", "sources_", "kinds_"),
    "EffectCounts": _GENE_PANEL,
    "FlexibleClinical": _map_keys("numeric_", "levels_", "adjustment_levels_", "blocks_"),
    "GeneCounts": _GENE_PANEL,
    "GeneEffects": _GENE_PANEL,
    "MatrixColumns": _map_keys("block", "features_", "names_", "kind_"),
    "Mutated": _map_keys("genes", "genes_"),
}

BUILTIN_ATTRIBUTES = _ESTIMATORS | _SELECTORS | _NETWORKS | _FEATURIZERS

_PUBLIC_MODULES = {
    name: module for module in (estimators, featurizers, selectors) for name in module.__all__
}


def get_builtin_class(name: str) -> type:
    """Return the built-in class with a public name, importing its library if necessary.

    Parameters
    ----------
    name : str
        A name in `oncobench.estimators`, `oncobench.featurizers` or `oncobench.selectors`.

    Returns
    -------
    type
        The class.

    Raises
    ------
    KeyError
        If no built-in class has that name.
    """
    builtin_class: type = getattr(_PUBLIC_MODULES[name], name)
    return builtin_class


def is_builtin(instance: object) -> bool:
    """Return whether the type of an object is one of the public built-in classes.

    Parameters
    ----------
    instance : object
        Any object.

    Returns
    -------
    bool
        False for a subclass of a built-in class, and for another class of the same name.
    """
    name = type(instance).__name__
    return name in _PUBLIC_MODULES and type(instance) is get_builtin_class(name)
