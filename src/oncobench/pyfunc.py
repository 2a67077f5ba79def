"""The loader module for MLflow's pyfunc flavor. Saved models name it, so it can never move."""

import pandas as pd

from oncobench.errors import InputError
from oncobench.inference.model import FrozenModel, load_model
from oncobench.plugins.datasets import DatasetSource


class _PyfuncAdapter:
    """The interface that ``mlflow.pyfunc.PyFuncModel`` wraps."""

    def __init__(self, model: FrozenModel) -> None:
        self._model = model

    def predict(self, model_input: pd.DataFrame | DatasetSource) -> pd.DataFrame:
        """Call `FrozenModel.predict` with its default options."""
        # A string may come from an HTTP request, which must not be able to name a local file.
        if isinstance(model_input, str | list | dict) or hasattr(model_input, "dtype"):
            raise InputError(
                f"model_input has the type {type(model_input).__name__}. Give a DataFrame of "
                "patients, or a dataset as a pathlib.Path."
            )
        return self._model.predict(model_input)

    def get_raw_model(self) -> FrozenModel:
        """Return the wrapped model."""
        return self._model


def _load_pyfunc(path: str) -> _PyfuncAdapter:
    return _PyfuncAdapter(load_model(path))
