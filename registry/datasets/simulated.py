"""A seeded cohort with planted genes, for demonstrations and tests. It needs no download."""

import numpy as np
import pandas as pd

from oncobench import Cohort, Dataset, OncobenchError, dataset
from oncobench.cohort import EFFECTS, Labels, Matrix, Mutations, Survival
from oncobench.diagnostics import Diagnostic

# Each planted gene's weight in the risk score. Planted mutations have a prevalence of 25%.
MUTATION_WEIGHTS = {"MUT1": 1.0, "MUT2": 0.8, "MUT3": -0.8}
EXPRESSION_WEIGHTS = {"EXP1": 1.0, "EXP2": -0.8, "EXP3": 0.6}
# Gene parameters have fixed seeds, so that every `seed` samples from the same population.
MUTATION_RATE_SEED, EXPRESSION_LEVEL_SEED = 1001, 1002


@dataset()
def build(
    seed: int = 0, patients: int = 200, genes: int = 100, clinical: float = 0.8, omics: float = 1.2
) -> Dataset:
    """Simulate covariates, mutations, expression and three outcomes.

    Parameters
    ----------
    seed : int, default=0
        Seed of the patient sample.
    patients : int, default=200
        Number of patients, at least 10.
    genes : int, default=100
        Number of genes in each block, at least 3.
    clinical, omics : float, default=0.8 and 1.2
        Log hazard ratio per standard deviation of each signal; 0 gives no signal. The omics signal
        is split equally between mutations and expression.

    Returns
    -------
    Dataset
        With the tasks "survival", "response" and "subtype".
    """
    for name, value, minimum in (
        ("patients", patients, 10),
        ("genes", genes, 3),
        ("seed", seed, 0),
    ):
        if not isinstance(value, int) or value < minimum:
            raise OncobenchError(
                f"simulated: {name} must be an integer >= {minimum}, got {name}={value!r}. "
                "Example: simulated:patients=400:genes=1000."
            )
    rng = np.random.default_rng(seed)
    ids = pd.Index([f"SIM-{number:05d}" for number in range(1, patients + 1)], dtype=object)
    table, clinical_signal = _simulate_covariates(rng, ids)
    mutations, mutation_signal = _simulate_mutations(rng, ids, genes)
    expression, expression_signal = _simulate_expression(rng, ids, genes)
    risk = clinical * clinical_signal + omics * (mutation_signal + expression_signal) / np.sqrt(2)
    planted = (
        f"Planted mutations: {', '.join(MUTATION_WEIGHTS)}. "
        f"Planted expression: {', '.join(EXPRESSION_WEIGHTS)}."
    )
    cohort = Cohort(
        table,
        {"mutations": mutations, "expression": expression},
        _simulate_outcomes(rng, ids, risk),
        notes=(Diagnostic("planted-genes", planted if omics else "No gene affects any outcome."),),
    )
    return Dataset(cohort, "simulated", "Simulated patients with planted genes.", ("survival",))


def _simulate_covariates(
    rng: np.random.Generator, ids: pd.Index
) -> tuple[pd.DataFrame, np.ndarray]:
    age = rng.normal(62, 11, len(ids)).clip(25, 90).round()
    sex = rng.choice(np.array(["female", "male"], dtype=object), len(ids))
    stage = rng.choice([1.0, 2.0, 3.0, 4.0], len(ids), p=[0.4, 0.2, 0.25, 0.15])
    signal = 0.5 * (age - 62) / 11 + 0.866 * (stage - 2.15) / 1.108
    return pd.DataFrame({"age": age, "sex": sex, "stage": stage}, ids), signal


def _create_gene_names(planted: dict[str, float], n_genes: int) -> np.ndarray:
    return np.array([*planted, *(f"GENE{n:05d}" for n in range(n_genes - len(planted)))], object)


def _simulate_mutations(
    rng: np.random.Generator, ids: pd.Index, n_genes: int
) -> tuple[Mutations, np.ndarray]:
    """Draw the planted mutations, and rare passengers at a rate that varies between tumors."""
    gene_rates = 0.01 + np.random.default_rng(MUTATION_RATE_SEED).beta(0.6, 12, n_genes)
    rate = np.outer(rng.gamma(4, 1 / 4, len(ids)), gene_rates)
    rate[:, : len(MUTATION_WEIGHTS)] = 0.25
    is_mutated = rng.random(rate.shape) < rate
    patient, gene = is_mutated.nonzero()
    effect = rng.choice(EFFECTS, len(gene), p=[0.65, 0.1, 0.13, 0.06, 0.04, 0.02])
    names = _create_gene_names(MUTATION_WEIGHTS, n_genes)
    block = Mutations.from_calls(ids[patient], names[gene], effect, sequenced=ids, panel=names)
    weights = np.array(list(MUTATION_WEIGHTS.values()))
    signal = (
        (is_mutated[:, : len(MUTATION_WEIGHTS)] - 0.25)
        @ weights
        / np.sqrt(0.25 * 0.75 * weights @ weights)
    )
    return block, signal


def _simulate_expression(
    rng: np.random.Generator, ids: pd.Index, n_genes: int
) -> tuple[Matrix, np.ndarray]:
    """Draw log-scale values in co-expressed modules, with each planted gene in a different one."""
    modules = rng.standard_normal((len(ids), 10), np.float32)
    values = rng.standard_normal((len(ids), n_genes), np.float32)
    values = 0.8 * values + 0.6 * modules[:, np.arange(n_genes) % 10]
    weights = np.array(list(EXPRESSION_WEIGHTS.values()))
    signal = values[:, : len(EXPRESSION_WEIGHTS)] @ weights / np.linalg.norm(weights)
    scale, mean = (
        np.random.default_rng(EXPRESSION_LEVEL_SEED).uniform((0.5, 5), (1.5, 11), (n_genes, 2)).T
    )
    values *= scale
    values += mean
    return Matrix.from_frame(
        pd.DataFrame(values, ids, _create_gene_names(EXPRESSION_WEIGHTS, n_genes))
    ), signal


def _simulate_outcomes(
    rng: np.random.Generator, ids: pd.Index, risk: np.ndarray
) -> dict[str, Labels | Survival]:
    event_time = 60 * (rng.exponential(size=len(ids)) / np.exp(risk)) ** (1 / 1.2)
    censoring_time = rng.uniform(12, 120, len(ids))
    follow_up = {
        "time": np.minimum(event_time, censoring_time).round(2),
        "event": event_time <= censoring_time,
    }

    def draw_labels(classes: tuple[str, ...], thresholds: list[float], description: str) -> Labels:
        level = np.digitize(risk + rng.logistic(size=len(ids)), thresholds)
        table = pd.DataFrame({"label": np.array(classes, object)[level]}, ids)
        return Labels(table=table, classes=classes, description=description)

    return {
        "survival": Survival(
            table=pd.DataFrame(follow_up, ids), unit="months", description="Overall survival."
        ),
        "response": draw_labels(("no", "yes"), [0.3], "A binary outcome."),
        "subtype": draw_labels(("A", "B", "C"), [-0.9, 0.9], "An outcome with three classes."),
    }
