"""MLflow as a rebuildable mirror of the stored record. Only this package imports MLflow."""

from oncobench.tracking.analyses import log_analysis
from oncobench.tracking.destination import open_store
from oncobench.tracking.tracker import Tracker, sync_boards

__all__ = ["Tracker", "log_analysis", "open_store", "sync_boards"]
