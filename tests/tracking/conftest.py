import shutil

import numpy as np
import pandas as pd
import pytest

from tests.support import create_classifier_source, run_small_sweep, write_plugin

SPECIAL_CHARACTERS = "=a'b\"/../<i>腎臓</i> $x_$"


@pytest.fixture(scope="session")
def source_workspace(tmp_path_factory):
    """Two unlogged boards, with special characters in names and a patient id in one error."""
    directory, generator = tmp_path_factory.mktemp("tracking"), np.random.default_rng(0)
    ids, risk = [f"PATIENT-{i:03}" for i in range(60)], generator.normal(size=60)
    pd.DataFrame(
        {
            "patient": ids,
            "age": 60 + 5 * risk + generator.normal(0, 6, 60),
            "label": np.where(risk > 0, SPECIAL_CHARACTERS, "other"),
            "months": generator.exponential(20 * np.exp(-risk)) + 0.1,
            "dead": (generator.random(60) < 0.7).astype(int),
        }
    ).to_csv(directory / "clinical.csv", index=False)
    genes = generator.normal(8, 1, (4, 60)) + np.outer([2, 0, 0, 0], risk)
    names = pd.Index(["=CMD(1)", "G2", "G3", "G4"], name="gene")
    pd.DataFrame(genes, names, ids).to_csv(directory / "expression.tsv", sep="\t")
    cohort = directory / "it's =é.toml"
    cohort.write_text(
        '[clinical]\npath = "clinical.csv"\nid = "patient"\ncovariates = ["age"]\n'
        '[matrices.expression]\npath = "expression.tsv"\n'
        '[tasks.response]\nlabel = "label"\n[tasks.survival]\ntime = "months"\nevent = "dead"\n'
    )
    write_plugin(
        directory, "model", "leaky", create_classifier_source("raise KeyError('PATIENT-007')")
    )
    settings = {"registry": (directory / "registry",), "featurizers": "expression"}
    run_small_sweep(directory / "w", cohort, task="survival", models="cox", **settings)
    run_small_sweep(
        directory / "w", cohort, task="response", models="baseline,logistic,leaky", **settings
    )
    return directory / "w"


@pytest.fixture
def workspace(source_workspace, tmp_path):
    return shutil.copytree(source_workspace, tmp_path / "work space?%41#é")
