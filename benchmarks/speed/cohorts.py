"""Simulated cohorts of any size, saved in the format of oncobench's cohort cache."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from numpy.typing import NDArray

from oncobench.cohort import Cohort, Dataset, Labels, Matrix, Mutations, Survival
from oncobench.readers.serialization import save_dataset

N_SIGNAL_GENES, N_MODULES = 5, 10
PLUGIN_TEMPLATE = '''"""A simulated cohort."""

from pathlib import Path

from oncobench import dataset
from oncobench.readers.serialization import load_saved_dataset


@dataset()
def build():
    return load_saved_dataset(Path({directory!r}))
'''


def simulate_cohort(
    n_patients: int,
    n_genes: int,
    matrices: tuple[str, ...] = (),
    n_variants: int = 0,
    seed: int = 0,
) -> Cohort:
    """Simulate a cohort whose outcomes depend on the stage and the first genes of each block."""
    rng = np.random.default_rng(seed)
    ids = pd.Index([f"P{seed}-{index:05d}" for index in range(n_patients)], dtype=object)
    names = pd.Index([f"GENE{index:05d}" for index in range(n_genes)], dtype=object)
    stage = rng.integers(1, 5, n_patients).astype(float)
    clinical = pd.DataFrame({"age": rng.normal(62, 11, n_patients).round(), "stage": stage}, ids)
    blocks: dict[str, Matrix | Mutations] = {}
    signals = [stage]
    for name in matrices:
        values = _simulate_matrix(rng, n_patients, n_genes)
        blocks[name] = Matrix(ids, names, values)
        signals.append(values[:, :N_SIGNAL_GENES].sum(axis=1))
    if n_variants:
        blocks["mutations"] = mutations = _simulate_mutations(rng, ids, names, n_variants)
        signals.append(mutations.counts(names[:N_SIGNAL_GENES]).sum(axis=1))
    risk = sum((signal - signal.mean()) / signal.std() for signal in signals)
    event_time = 60 * rng.exponential(np.exp(-risk))
    censoring_time = rng.uniform(12, 120, n_patients)
    survival = {
        "time": np.minimum(event_time, censoring_time).round(2),
        "event": event_time <= censoring_time,
    }
    response = np.where(risk + rng.logistic(size=n_patients) > 0, "yes", "no").astype(object)
    outcomes = {
        "response": Labels(table=pd.DataFrame({"label": response}, ids), classes=("no", "yes")),
        "survival": Survival(table=pd.DataFrame(survival, ids), unit="months"),
    }
    return Cohort(clinical, blocks, outcomes)


def register_dataset(working_directory: Path, name: str, cohort: Cohort) -> str:
    """Save `cohort` as a dataset plugin for commands that run in `working_directory`."""
    directory = working_directory / f"{name}-data"
    plugin_directory = working_directory / "registry" / "datasets"
    directory.mkdir(exist_ok=True)
    plugin_directory.mkdir(parents=True, exist_ok=True)
    save_dataset(Dataset(cohort, name), directory)
    (plugin_directory / f"{name}.py").write_text(PLUGIN_TEMPLATE.format(directory=str(directory)))
    return name


def write_csv_files(directory: Path, cohort: Cohort) -> list[Path]:
    """Write the clinical table and the expression matrix as CSV files, and return their paths."""
    survival = cohort.outcomes["survival"].table
    clinical = cohort.clinical.assign(os_months=survival["time"], os_status=survival["event"] * 1)
    matrix = cohort.matrix("expression")
    columns = {
        "gene": list(matrix.features),
        **dict(zip(matrix.patients, matrix.values, strict=True)),
    }
    clinical.to_csv(directory / "clinical.csv", index_label="patient")
    pyarrow.csv.write_csv(pa.table(columns), directory / "expression.csv")
    return [directory / "clinical.csv", directory / "expression.csv"]


def _simulate_matrix(
    rng: np.random.Generator, n_patients: int, n_genes: int
) -> NDArray[np.float32]:
    """Draw log-scale values with N_MODULES groups of correlated genes."""
    values = rng.standard_normal((n_patients, n_genes), np.float32)
    for module in range(N_MODULES):
        values[:, module::N_MODULES] += rng.normal(8, 0.7, (n_patients, 1)).astype(np.float32)
    return values


def _simulate_mutations(
    rng: np.random.Generator, ids: pd.Index, genes: pd.Index, n_variants: int
) -> Mutations:
    """Draw variant calls with a mutation rate proportional to 1 / sqrt(gene rank)."""
    rate = 1 / np.sqrt(np.arange(1, len(genes) + 1))
    gene = rng.choice(genes.to_numpy(), n_variants, p=rate / rate.sum())
    effect = rng.choice(np.array(["missense"] * 4 + ["nonsense", "shift"], object), n_variants)
    patient = rng.choice(ids.to_numpy(), n_variants)
    return Mutations.from_calls(patient, gene, effect, sequenced=ids, panel=genes)
