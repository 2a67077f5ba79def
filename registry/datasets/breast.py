"""Node-negative breast cancer (GSE7390): 198 patients and 76 probes. It needs no download."""

import re
from importlib.util import find_spec
from pathlib import Path

import pandas as pd

from oncobench import Dataset, OncobenchError, dataset
from oncobench.readers import cached, from_frames

GRADE_BY_DIFFERENTIATION = {"well differentiated": 1, "intermediate": 2, "poorly differentiated": 3}


@dataset()
@cached
def build() -> Dataset:
    # Read the file directly, because importing scikit-survival takes a second.
    module_spec = find_spec("sksurv")
    if module_spec is None or module_spec.origin is None:
        raise OncobenchError("The dataset breast needs scikit-survival. Install it.")
    path = (
        Path(module_spec.origin).parent
        / "datasets"
        / "data"
        / "breast_cancer_GSE7390-metastasis.arff"
    )
    header = path.read_text(encoding="utf-8").partition("@data")[0]
    names = re.findall(r"@attribute (\S+)", header)
    table = pd.read_csv(path, skiprows=header.count("\n") + 1, names=names)
    table.index = [f"GSE7390-{number:03d}" for number in range(1, len(table) + 1)]
    cohort = from_frames(
        table.assign(grade=table["grade"].map(GRADE_BY_DIFFERENTIATION)),
        covariates=["age", "er", "grade", "size"],
        matrices={"expression": table.filter(regex="^X")},
        transform="none",
        symbols="as-written",
        tasks={
            "survival": {
                "time": "t.tdm",
                "event": "e.tdm",
                "unit": "days",
                "description": "Time to distant metastasis.",
            }
        },
    )
    return Dataset(
        cohort,
        "breast",
        "Node-negative breast cancer (TRANSBIG), with the probes of a 76-gene signature.",
        citation="Desmedt et al., Clin Cancer Res 2007 (GEO GSE7390)",
        terms="Public GEO data, as shipped by scikit-survival (GPL-3)",
    )
