"""Add small models to the current format's archive, with their expected predictions.

For a new built-in class or format, add a row and run `python -m tests.persistence.released`.
Existing entries of the archive are never rewritten.
"""

import tempfile
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import oncobench
from oncobench.cohort import EFFECTS
from oncobench.persistence.model_directory import FORMAT_VERSION
from oncobench.plugins.datasets import load_dataset
from tests.inference.factories import FAST_OPTIONS, subset_cohort

ARCHIVES = [Path(__file__).with_name(f"released{suffix}.zip") for suffix in ("", "-2", "-2b")]
FORMAT_2_DATASET = "simulated:patients=56:genes=150:omics=2"
# released.zip, of format 1, has every class that was built in then.
MODELS = [
    ("survival", "clinical+expression+mutated", "cox-score:k=4", "cox", "drop"),
    ("response", "clinical", None, "logistic", "drop"),
    (
        "survival",
        "clinical+expression+mutated",
        "cox-score:k=2:per-block=true",
        "clinical-first",
        "keep",
    ),
]


def to_flat_table(cohort):
    expression, block = cohort.matrix("expression"), cohort.mutations
    values = pd.DataFrame(
        expression.values, expression.patients, expression.features + " expression"
    )
    calls = block.calls.toarray().reshape(len(block.patients), -1, len(EFFECTS)).astype(int)
    cells = [[";".join(np.repeat(EFFECTS, gene)) or "0" for gene in row] for row in calls]
    mutations = pd.DataFrame(cells, cohort.patients, block.features + " mutations")
    return pd.concat([cohort.clinical, values, mutations], axis=1)


def add_model(archive, name, **options):
    cohort = load_dataset(FORMAT_2_DATASET).cohort
    if options["missing_blocks"] == "keep":
        expression = cohort.blocks["expression"].subset(
            cohort.patients.difference(cohort.patients[::3])
        )
        cohort = replace(cohort, blocks={**cohort.blocks, "expression": expression})
    training, new = (
        subset_cohort(cohort, cohort.patients[:48]),
        subset_cohort(cohort, cohort.patients[48:]),
    )
    with tempfile.TemporaryDirectory() as directory:
        frozen_model = oncobench.fit(training, **options, out=directory, **FAST_OPTIONS)
        for file in sorted(Path(directory).iterdir()):
            archive.writestr(f"{name}/{file.name}", file.read_bytes())
    archive.writestr(f"{name}/patients.csv", to_flat_table(new).to_csv())
    archive.writestr(f"{name}/expected.csv", frozen_model.predict(new).to_csv())


def main():
    names = {e.name for path in ARCHIVES if path.exists() for e in zipfile.Path(path).iterdir()}
    with zipfile.ZipFile(ARCHIVES[-1], "a", zipfile.ZIP_DEFLATED) as archive:
        for task, featurizer, selector, model, policy in MODELS:
            name = f"{FORMAT_VERSION}-{task}-{model.partition(':')[0]}"
            components = {"featurizer": featurizer, "selector": selector, "model": model}
            if name not in names:
                add_model(archive, name, task=task, missing_blocks=policy, **components)


if __name__ == "__main__":
    main()
