"""Linear models with unpenalized clinical terms and cross-validated omics blocks.

Each omics block may be included under its own ridge penalty, either in full or as the features most
correlated with the residuals of the clinical model.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from oncobench.algorithms.models.base import BaseModel
from oncobench.algorithms.models.cox import LinearHazardModel
from oncobench.algorithms.models.logistic import LinearLogOddsClassifier
from oncobench.algorithms.solvers.likelihood import (
    LikelihoodTarget,
    encode_class_target,
    encode_survival_target,
    evaluate_likelihood,
)
from oncobench.algorithms.solvers.ridge import RidgeBasis, fit_penalized_terms
from oncobench.algorithms.training_data import TrainingData
from oncobench.algorithms.validation import RandomStateLike, resolve_seed
from oncobench.arrays import Array
from oncobench.cohort import CLINICAL

# Candidate numbers of features per block. None uses all of them.
_SUBSET_SIZES = (None, 2, 8, 32)
# Candidate prior variances of a block's contribution to the linear score.
_PRIOR_VARIANCES = (0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0)
# Negligible shrinkage, which keeps the coefficient of a category without events finite.
_CLINICAL_PENALTY = 0.01
# Many configurations are compared: at one standard error, noise is included almost half the time.
_MIN_STANDARD_ERRORS = 2.0
_N_FOLDS = 5
# Cross-validation is repeated on small cohorts, up to about this many held-out predictions.
_TARGET_HELD_OUT, _MAX_REPEATS = 1500, 4


@dataclass(frozen=True, eq=False)
class _FeatureBlock:
    name: str
    indices: Array
    basis: RidgeBasis


@dataclass(frozen=True, eq=False)
class _BlockConfig:
    """Feature count (None for all) and prior variance with which a block is included."""

    block: _FeatureBlock
    size: int | None
    variance: float


class _BlockFitter:
    """Fits block configurations, and ranks each block's features, on `train_mask` only."""

    def __init__(
        self,
        clinical: Array,
        train_mask: Array,
        target: LikelihoodTarget,
        blocks: Sequence[_FeatureBlock],
    ) -> None:
        self.clinical, self.train_mask, self.target = clinical, train_mask, target
        _, scores = self.fit([])
        expected = evaluate_likelihood(target, np.ascontiguousarray(scores[:, train_mask]))[1]
        self.rankings = {
            block.name: _rank_features(block.basis.X[train_mask], target.labels - expected)
            for block in blocks
        }

    def fit(
        self, configs: Sequence[_BlockConfig], initial_coef: Array | None = None
    ) -> tuple[Array, Array]:
        """Return the coefficients, and the scores of all samples including the held-out ones."""
        term_groups, penalties = [self.clinical], [np.full(len(self.clinical), _CLINICAL_PENALTY)]
        for config in configs:
            block_terms = self.get_basis(config).terms
            term_groups.append(block_terms)
            penalty = np.vdot(block_terms, block_terms) / len(self.train_mask) / config.variance
            penalties.append(np.full(len(block_terms), penalty))
        terms = np.concatenate(term_groups)
        train_terms = terms.compress(self.train_mask, axis=1)
        coef = fit_penalized_terms(
            train_terms, self.target, np.concatenate(penalties), initial_coef
        )
        return coef, coef[:, :-1] @ terms + coef[:, -1:]

    def get_basis(self, config: _BlockConfig) -> RidgeBasis:
        """Return the basis of the features that `config` includes."""
        if config.size is None:
            return config.block.basis
        return RidgeBasis.from_matrix(config.block.basis.X[:, self.get_feature_indices(config)])

    def get_feature_indices(self, config: _BlockConfig) -> Array | slice:
        """Return the indices, within its block, of the features that `config` includes."""
        if config.size is None:
            return slice(None)
        return self.rankings[config.block.name][: config.size]


def _rank_features(X: Array, residuals: Array) -> Array:
    """Return feature indices by descending correlation with `residuals`. Centers `X` in place."""
    X -= X.mean(axis=0)
    scores = ((residuals @ X) ** 2).sum(axis=0) / (np.einsum("ij,ij->j", X, X) + 1e-12)
    return np.argsort(-scores, kind="stable")


def _compute_held_out_losses(
    fitters: Sequence[_BlockFitter],
    target: LikelihoodTarget,
    configs: Sequence[_BlockConfig],
    warm_starts: dict[int, Array],
) -> Array:
    """Return each sample's held-out loss, updating `warm_starts` for the next penalty."""
    scores = np.empty((len(fitters) // _N_FOLDS, *target.labels.shape))
    for index, fitter in enumerate(fitters):
        warm_starts[index], fitted_scores = fitter.fit(configs, warm_starts.get(index))
        scores[index // _N_FOLDS][:, ~fitter.train_mask] = fitted_scores[:, ~fitter.train_mask]
    return np.mean([evaluate_likelihood(target, repeat)[0] for repeat in scores], axis=0)


def _find_best_config(
    fitters: Sequence[_BlockFitter],
    target: LikelihoodTarget,
    selected: Sequence[_BlockConfig],
    block: _FeatureBlock,
) -> tuple[float, _BlockConfig | None]:
    """Return the largest significant loss reduction and its configuration, or (0, None)."""
    baseline_losses = _compute_held_out_losses(fitters, target, selected, {})
    best_gain, best_config = 0.0, None
    for size in (k for k in _SUBSET_SIZES if k is None or k < len(block.indices)):
        warm_starts: dict[int, Array] = {}
        previous_gain = 0.0
        for variance in _PRIOR_VARIANCES:
            config = _BlockConfig(block, size, variance)
            losses = _compute_held_out_losses(fitters, target, [*selected, config], warm_starts)
            gains = baseline_losses - losses
            gain = float(gains.mean())
            if gain > max(best_gain, _MIN_STANDARD_ERRORS * gains.std() / np.sqrt(len(gains))):
                best_gain, best_config = gain, config
            if not gain > previous_gain:
                break
            previous_gain = gain
    return best_gain, best_config


def _select_blocks(
    fitters: Sequence[_BlockFitter], target: LikelihoodTarget, blocks: Sequence[_FeatureBlock]
) -> list[_BlockConfig]:
    """Add blocks greedily. A block without a significant gain is not evaluated again."""
    selected: list[_BlockConfig] = []
    while True:
        results = [_find_best_config(fitters, target, selected, block) for block in blocks]
        results.sort(key=lambda result: -result[0])
        configs = [config for _, config in results if config is not None]
        if not configs:
            return selected
        selected.append(configs[0])
        blocks = [config.block for config in configs[1:]]


class _BaseClinicalFirst(BaseModel):
    """Block selection shared by `ClinicalFirst` and `ClinicalFirstCox`."""

    def __init__(self, random_state: RandomStateLike = None) -> None:
        self.random_state = random_state

    def _encode_target(self, y: Array) -> LikelihoodTarget:
        raise NotImplementedError

    def _fit_blocks(self, data: TrainingData, strata: Array) -> tuple[Array, Array]:
        """Set `blocks_`, and return the coefficients (n_outputs, n_features) and intercepts."""
        X, y = data.X, data.y
        block_names = np.full(X.shape[1], "omics") if data.columns is None else data.columns.block
        blocks_by_name = {}
        for name in map(str, sorted({*block_names, CLINICAL})):
            indices = np.flatnonzero(block_names == name)
            basis = RidgeBasis.from_matrix(X.take(indices, axis=1))
            blocks_by_name[name] = _FeatureBlock(name, indices, basis)
        clinical, blocks = blocks_by_name.pop(CLINICAL), list(blocks_by_name.values())

        def create_fitter(train_mask: Array) -> _BlockFitter:
            return _BlockFitter(
                clinical.basis.terms, train_mask, self._encode_target(y[train_mask]), blocks
            )

        full_fitter = create_fitter(np.ones(len(y), dtype=bool))
        train_masks = _create_training_masks(strata, resolve_seed(self.random_state))
        fitters = [create_fitter(train_mask) for train_mask in train_masks]
        configs = _select_blocks(fitters, full_fitter.target, blocks) if fitters else []
        term_coef, _ = full_fitter.fit(configs)

        parts = [(clinical.indices, clinical.basis)]
        for config in configs:
            indices = config.block.indices[full_fitter.get_feature_indices(config)]
            parts.append((indices, full_fitter.get_basis(config)))
        coef, start = np.zeros((len(term_coef), X.shape[1])), 0
        for indices, basis in parts:
            coef[:, indices] = basis.to_feature_coef(term_coef[:, start : start + len(basis.terms)])
            start += len(basis.terms)
        self.blocks_ = {
            config.block.name: {
                "columns": config.size or len(config.block.indices),
                "variance": config.variance,
            }
            for config in configs
        }
        return coef, term_coef[:, -1] - coef @ X.mean(axis=0)


def _create_training_masks(strata: Array, seed: int) -> list[Array]:
    """Return the masks of repeated stratified folds, or none if there are too few samples."""
    n_samples, rng = len(strata), np.random.default_rng(seed)
    if n_samples < 2 * _N_FOLDS:
        return []
    masks = []
    for _ in range(min(max(_TARGET_HELD_OUT // n_samples, 1), _MAX_REPEATS)):
        fold_index = np.lexsort((rng.random(n_samples), strata)).argsort() % _N_FOLDS
        masks += [fold_index != k for k in range(_N_FOLDS)]
    return masks


class ClinicalFirst(_BaseClinicalFirst, LinearLogOddsClassifier):
    """Logistic regression on clinical terms and the omics blocks that reduce held-out loss.

    Blocks are chosen by cross-validation inside `fit`, which is valid only if no supervised
    selector was fitted on the same samples. Outer-fold scores are free of leakage in either case.
    If `fit` receives no `columns`, all features form one omics block.

    Parameters
    ----------
    random_state : int, RandomState or None, default=None
        Seed of the internal cross-validation.

    Attributes
    ----------
    blocks_ : dict
        For each included block, its feature count ("columns") and prior variance ("variance").
    """

    def _encode_target(self, y: Array) -> LikelihoodTarget:
        return encode_class_target(y, len(self.classes_))

    def _fit(self, data: TrainingData) -> None:
        self.coef_, self.intercept_ = self._fit_blocks(data, data.y)


class ClinicalFirstCox(_BaseClinicalFirst, LinearHazardModel):
    """Cox regression on clinical terms and the omics blocks that reduce held-out loss.

    Blocks are chosen by cross-validation inside `fit`, which is valid only if no supervised
    selector was fitted on the same samples. Outer-fold scores are free of leakage in either case.
    If `fit` receives no `columns`, all features form one omics block.

    Parameters
    ----------
    random_state : int, RandomState or None, default=None
        Seed of the internal cross-validation.

    Attributes
    ----------
    blocks_ : dict
        For each included block, its feature count ("columns") and prior variance ("variance").
    """

    def _encode_target(self, y: Array) -> LikelihoodTarget:
        return encode_survival_target(y)

    def _fit(self, data: TrainingData) -> None:
        self.coef_ = self._fit_blocks(data, data.y["event"])[0][0]
        self._fit_baseline(data, data.X @ self.coef_)
