"""Lossy sketches of omics profiles, which recognize a training patient under any id.

A sketch has one row per patient, in random order, and is linked to no id, covariate or outcome.
"""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy import special, stats

from oncobench.arrays import Array
from oncobench.cohort import Cohort, Matrix, Mutations
from oncobench.inference.scales import subsample_names

# Bounds the probability that any pair of different patients matches.
_ALPHA = 1e-4
_MAX_MODEL_FEATURES, _MAX_OTHER_FEATURES = 128, 512
# A value is stored modulo this many standard deviations, in this many bins.
_PERIOD, _N_BINS = 1.5, 32
# Von Mises concentrations of the phase difference, from coarse rounding to an exact copy.
_CONCENTRATIONS = (1.0, 3.0, 10.0, 50.0)
_MAX_TIED_FRACTION = 0.25
_MIN_STANDARDIZED_PATIENTS = 10
_BATCH_SIZE = 500
# A patient's Bloom filter has this many bits per gene, so one in 8 genes is a false positive.
_BITS_PER_GENE = 8
_MAX_CARRIER_FRACTION, _MIN_HIT_FRACTION = 0.1, 0.7


def compute_hashes(salt: str, keys: Iterable[str]) -> Array:
    """Compute salted SHA-256 digests, truncated to 8 bytes.

    Parameters
    ----------
    salt : str
        Unique to the model.
    keys : iterable of str
        The texts to hash.

    Returns
    -------
    ndarray of uint64, shape (n_keys,)
    """
    digests = (hashlib.sha256(f"{salt}\0{key}".encode()).digest()[:8] for key in keys)
    return np.frombuffer(b"".join(digests), "<u8")


@dataclass(frozen=True, eq=False)
class MatrixSketch:
    """The phases of some continuous features: each z-score modulo 1.5.

    A phase keeps the fine digits that distinguish patients, and not whether a gene is high or low.
    The phases of two patients are close to independent even if their genes are correlated.

    Parameters
    ----------
    block : str
        The matrix.
    names : Index of shape (n_features,)
        Feature names.
    means, stds : ndarray of shape (n_features,)
        The center and the denominator of the z-scores.
    phases : ndarray of int8, shape (n_patients, n_features)
        Bin numbers, or -1 for a missing or tied value.
    """

    block: str
    names: pd.Index
    means: Array
    stds: Array
    phases: Array

    @classmethod
    def from_matrix(
        cls, block: str, matrix: Matrix, model_features: pd.Index, rng: np.random.Generator
    ) -> Self | None:
        """Sketch some of the model's features, which any usable file has, and some others.

        Parameters
        ----------
        block : str
            The matrix's name.
        matrix : Matrix
            Training values.
        model_features : Index
            The features that the model reads.
        rng : Generator
            Shuffles the rows.

        Returns
        -------
        MatrixSketch or None
            None if the features are discrete, as copy-number calls are.
        """
        names = subsample_names(model_features, _MAX_MODEL_FEATURES).union(
            subsample_names(matrix.features, _MAX_OTHER_FEATURES)
        )
        table = pd.DataFrame(matrix.select(names), columns=names, dtype=float)
        # Different patients share a frequent value, such as 0, so it is no evidence.
        n_tied = table.rank(method="max") - table.rank(method="min")
        untied_mask = n_tied < _MAX_TIED_FRACTION * len(table)
        is_continuous = (untied_mask.mean() > 0.5) & (table.std() > 0)
        if not is_continuous.any():
            return None
        table, untied_mask = table.loc[:, is_continuous], untied_mask.loc[:, is_continuous]
        means, stds = table.mean().to_numpy(), table.std().to_numpy()
        cycles = (table.where(untied_mask).to_numpy() - means) / stds / _PERIOD
        phases = np.nan_to_num(np.round(cycles * _N_BINS) % _N_BINS, nan=-1).astype(np.int8)
        return cls(block, table.columns, means, stds, rng.permutation(phases))

    def find_matches(self, cohort: Cohort) -> pd.Index | None:
        """Find the patients whose values are a training patient's, up to rounding or rescaling.

        Parameters
        ----------
        cohort : Cohort
            The patients to test.

        Returns
        -------
        Index or None
            None if the cohort has none of the features.
        """
        matrix = cohort.blocks.get(self.block)
        if not isinstance(matrix, Matrix) or not (mask := self.names.isin(matrix.features)).any():
            return None
        phases = self.phases[:, mask]
        stored = np.where(phases < 0, 0, np.exp(2j * np.pi * phases / _N_BINS))
        # Skewed features have a preferred phase, on which different patients agree.
        bias = stored.sum(axis=0) / np.maximum((stored != 0).sum(axis=0), 1)
        # A match must also stand out from the nearest neighbors among the training patients.
        scores, counts = _compare_phases(stored[:_BATCH_SIZE], stored, bias)
        similarities = scores / np.maximum(counts, counts.max() / 2 + 1e-9)
        np.fill_diagonal(similarities, 0)
        neighbor_similarity = np.median(similarities.max(axis=1))
        # In m dimensions, a squared distance is below f times the nearest with probability f^(m/2).
        fraction = min((_ALPHA / max(len(matrix.patients), 1)) ** (2 / mask.sum()), 0.75)
        min_similarity = 1 - fraction * (1 - neighbor_similarity)

        table = pd.DataFrame(matrix.select(self.names[mask]), dtype=float)
        variants = [(table - self.means[mask]) / self.stds[mask]]
        if len(table) >= _MIN_STANDARDIZED_PATIENTS:
            variants.append((table - table.mean()) / table.std())
        min_log_ratio = np.log(len(stored) * max(len(table), 1) / _ALPHA)
        match_mask = np.zeros(len(table), bool)
        for z_scores in variants:
            phasors = np.nan_to_num(np.exp(2j * np.pi * z_scores.to_numpy() / _PERIOD))
            for start in range(0, len(table), _BATCH_SIZE):
                rows = slice(start, start + _BATCH_SIZE)
                scores, counts = _compare_phases(phasors[rows], stored, bias)
                log_ratios = np.max(
                    [
                        kappa * scores - counts * np.log(special.i0(kappa))
                        for kappa in _CONCENTRATIONS
                    ],
                    axis=0,
                )
                is_match = (log_ratios > min_log_ratio) & (scores > min_similarity * counts)
                match_mask[rows] |= is_match.any(axis=1)
        return matrix.patients[match_mask]


@dataclass(frozen=True, eq=False)
class MutationSketch:
    """A small Bloom filter of each patient's rarely mutated genes.

    Parameters
    ----------
    block : str
        The mutation block.
    salt : str
        Unique to the model.
    common_genes : Index
        The genes that are ignored, because many patients carry them.
    panel_genes : Index or None
        The assayed genes, or None for exomes.
    bits : ndarray of bool
        The concatenated filters.
    offsets : ndarray of shape (n_filters + 1,)
        The start of each filter in `bits`.
    hit_rates : ndarray of shape (n_filters,)
        The probability that another patient's mutated gene passes each filter.
    """

    block: str
    salt: str
    common_genes: pd.Index
    panel_genes: pd.Index | None
    bits: Array
    offsets: Array
    hit_rates: Array

    @classmethod
    def from_mutations(
        cls, block: str, mutations: Mutations, salt: str, rng: np.random.Generator
    ) -> Self | None:
        """Sketch the patients who have enough mutations to be told from coincidence.

        Parameters
        ----------
        block : str
            The block's name.
        mutations : Mutations
            Training calls.
        salt : str
            Unique to the model.
        rng : Generator
            Shuffles the rows.

        Returns
        -------
        MutationSketch or None
            None if no patient has.
        """
        carriers = mutations.counts() > 0
        n_carriers = carriers.sum(axis=0)
        common_mask = n_carriers > max(_MAX_CARRIER_FRACTION * len(mutations.patients), 2)
        carriers, n_carriers = carriers[:, ~common_mask], n_carriers[~common_mask]
        hashes = compute_hashes(salt, mutations.features[~common_mask])
        filters, hit_rates = list[Array](), []
        for row in rng.permutation(len(mutations.patients)):
            genes = carriers.indices[carriers.indptr[row] : carriers.indptr[row + 1]]
            if _BITS_PER_GENE ** -float(len(genes)) > _ALPHA:
                continue
            bits = np.zeros(_BITS_PER_GENE * len(genes), bool)
            positions = _compute_positions(hashes, len(filters), len(bits))
            bits[positions[genes]] = True
            # Long genes recur, so the other patients' calls pass more often than random genes.
            rate = (n_carriers @ bits[positions] - len(genes)) / max(carriers.nnz - len(genes), 1)
            filters.append(bits)
            hit_rates.append(max(rate, 1 / _BITS_PER_GENE))
        if not filters:
            return None
        return cls(
            block,
            salt,
            mutations.features[common_mask],
            mutations.features if mutations.panel else None,
            np.concatenate(filters),
            np.cumsum([0, *map(len, filters)]),
            np.array(hit_rates),
        )

    def find_matches(self, cohort: Cohort) -> pd.Index | None:
        """Find the patients most of whose rarely mutated genes pass one filter, beyond chance.

        Parameters
        ----------
        cohort : Cohort
            The patients to test.

        Returns
        -------
        Index or None
            None if the cohort has no mutations.
        """
        mutations = cohort.blocks.get(self.block)
        if not isinstance(mutations, Mutations):
            return None
        genes = mutations.features.difference(self.common_genes)
        if self.panel_genes is not None:
            genes = genes.intersection(self.panel_genes)
        carriers = (mutations.counts(genes) > 0).astype(np.float32)
        hashes, n_genes = compute_hashes(self.salt, genes), carriers.sum(axis=1)
        alpha = _ALPHA / len(self.hit_rates) / max(len(n_genes), 1)
        match_mask = np.zeros(len(n_genes), bool)
        for row, bits in enumerate(np.split(self.bits, self.offsets[1:-1])):
            n_hits = carriers @ bits[_compute_positions(hashes, row, len(bits))]
            rows = np.flatnonzero((n_hits >= _MIN_HIT_FRACTION * n_genes) & (n_hits > 1))
            if len(rows):
                p_values = stats.binom.sf(n_hits[rows] - 1, n_genes[rows], self.hit_rates[row])
                match_mask[rows] |= p_values < alpha
        return mutations.patients[match_mask]


def _compare_phases(left: Array, right: Array, bias: Array) -> tuple[Array, Array]:
    """Return, for each pair of rows, the sum of cosines beyond chance and its number of terms."""
    left_mask, right_mask = (left != 0).astype(float), (right != 0).astype(float)
    chance = (left_mask * np.abs(bias) ** 2) @ right_mask.T
    return (left @ right.conj().T).real - chance, left_mask @ right_mask.T - chance


def _compute_positions(hashes: Array, row: int, n_bits: int) -> Array:
    """Apply multiply-shift hashing with another multiplier for each filter."""
    multiplier = compute_hashes("", [str(row)])[0] | np.uint64(1)
    return ((hashes * multiplier) >> np.uint64(32)).astype(np.intp) % n_bits
