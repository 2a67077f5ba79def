"""Status messages and progress bars on standard error."""

import logging
import time
from typing import Self

from oncobench.reporting.formatting import format_value

logger = logging.getLogger(__name__)

_LOG_INTERVAL_SECONDS = 15


class ProgressBar:
    """Context manager that shows a live bar in a terminal or notebook, or periodic log lines.

    Parameters
    ----------
    label : str
        Name of the operation.
    total : int
        Number of steps. `set_total` can revise it.
    quiet : bool, default=False
        Whether to suppress all output.
    """

    def __init__(self, label: str, total: int, *, quiet: bool = False) -> None:
        from rich import progress
        from rich.console import Console
        from rich.table import Column

        console = Console(stderr=True)
        is_interactive = console.is_terminal or console.is_jupyter
        self._label, self._is_estimate = label, False
        self._logs_lines = not (is_interactive or quiet)
        self._last_log_time = time.monotonic()
        self._bar = progress.Progress(
            progress.TextColumn(label),
            progress.BarColumn(bar_width=20),
            progress.MofNCompleteColumn(),
            progress.TimeRemainingColumn(compact=True),
            progress.TextColumn(
                "left  {task.description}", markup=False, table_column=Column(ratio=1, no_wrap=True)
            ),
            console=console,
            expand=True,
            transient=True,
            refresh_per_second=2,
            speed_estimate_period=3600,
            disable=quiet or not is_interactive,
        )
        self._task_id = self._bar.add_task("", total=total, visible=bool(total))

    def set_total(self, total: int, *, is_estimate: bool = False) -> None:
        """Revise the number of steps.

        Parameters
        ----------
        total : int
            Number of steps, including the completed ones.
        is_estimate : bool, default=False
            Whether it will be revised again.
        """
        self._is_estimate = is_estimate
        # `Progress.update` would discard the samples behind the remaining time.
        self._bar.tasks[0].total = total
        self._bar.update(self._task_id, visible=bool(total))

    def advance(self, description: str = "") -> None:
        """Record one completed step.

        Parameters
        ----------
        description : str, default=""
            Text shown to the right of the bar.
        """
        self._bar.update(self._task_id, advance=1, description=format_value(description))
        if self._logs_lines and time.monotonic() - self._last_log_time > _LOG_INTERVAL_SECONDS:
            self._last_log_time, task = time.monotonic(), self._bar.tasks[0]
            remaining = f", about {task.time_remaining:.0f} s left" if task.time_remaining else ""
            total = f"{'about ' * self._is_estimate}{task.total:.0f}"
            logger.info("%s: %d of %s%s", self._label, task.completed, total, remaining)

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._bar.stop()
