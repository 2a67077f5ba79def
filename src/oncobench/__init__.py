"""Nested cross-validation benchmarks for cancer genomics.

Data: `load_dataset`, `cohort_from_frames`, `describe`.
Benchmarks: `sweep`, `open_workspace`, `open_suite`, `compare`, `merge`, `audit`, `subtypes`.
Saved models: `fit`, `load_model`.
Plugins: the decorators `model`, `selector`, `featurizer` and `dataset`, and the protocols
`Featurizer`, `Selector`, `Classifier`, `SurvivalEstimator` and `Trial`.

Each name is imported on first use. Notes, progress and warnings go to the ``oncobench`` logger.
"""

from typing import TYPE_CHECKING

from oncobench._lazy import attach_lazy_exports
from oncobench._logging import install_handler

__version__ = "0.1.0"

install_handler()

if TYPE_CHECKING:
    from oncobench.api.audit import audit as audit
    from oncobench.api.compare import compare as compare
    from oncobench.api.describe import describe as describe
    from oncobench.api.fit import fit as fit
    from oncobench.api.merge import merge as merge
    from oncobench.api.results import Sweep as Sweep
    from oncobench.api.results import open_workspace as open_workspace
    from oncobench.api.subtypes import subtypes as subtypes
    from oncobench.api.suite_results import SuiteSweep as SuiteSweep
    from oncobench.api.suite_results import open_suite as open_suite
    from oncobench.api.sweep import sweep as sweep
    from oncobench.cohort import Cohort as Cohort
    from oncobench.cohort import Columns as Columns
    from oncobench.cohort import Dataset as Dataset
    from oncobench.cohort import Features as Features
    from oncobench.diagnostics import Diagnostic as Diagnostic
    from oncobench.errors import OncobenchError as OncobenchError
    from oncobench.errors import UnsuitableError as UnsuitableError
    from oncobench.inference.model import load_model as load_model
    from oncobench.plugins.datasets import load_dataset as load_dataset
    from oncobench.plugins.decorators import dataset as dataset
    from oncobench.plugins.decorators import featurizer as featurizer
    from oncobench.plugins.decorators import model as model
    from oncobench.plugins.decorators import selector as selector
    from oncobench.protocols import Classifier as Classifier
    from oncobench.protocols import Featurizer as Featurizer
    from oncobench.protocols import Selector as Selector
    from oncobench.protocols import SurvivalEstimator as SurvivalEstimator
    from oncobench.protocols import Trial as Trial
    from oncobench.readers.frames import cohort_from_frames as cohort_from_frames

__getattr__, __all__ = attach_lazy_exports(
    __name__,
    {
        "api.audit": ["audit"],
        "api.compare": ["compare"],
        "api.describe": ["describe"],
        "api.results": ["Sweep", "open_workspace"],
        "api.merge": ["merge"],
        "api.suite_results": ["SuiteSweep", "open_suite"],
        "api.sweep": ["sweep"],
        "api.fit": ["fit"],
        "api.subtypes": ["subtypes"],
        "cohort": ["Cohort", "Columns", "Dataset", "Features"],
        "diagnostics": ["Diagnostic"],
        "errors": ["OncobenchError", "UnsuitableError"],
        "inference.model": ["load_model"],
        "plugins.decorators": ["dataset", "featurizer", "model", "selector"],
        "protocols": ["Classifier", "Featurizer", "Selector", "SurvivalEstimator", "Trial"],
        "readers.frames": ["cohort_from_frames"],
        "plugins.datasets": ["load_dataset"],
    },
)
