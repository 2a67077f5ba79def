"""The ``oncobench ui`` command."""

import logging
from typing import Annotated

from typer import Option

from oncobench.cli import options

logger = logging.getLogger(__name__)


def run(
    dataset: options.SweptDatasetOption = None,
    task: options.TaskOption = None,
    board: options.BoardOption = None,
    port: Annotated[
        int | None, Option(min=0, max=65535, help="[default: 5000, or any free port]")
    ] = None,
    browser: Annotated[bool, Option(help="Open the first leaderboard in a browser.")] = True,
    trials_of: options.TrialsOfOption = None,
    workspace: options.WorkspaceOption = options.DEFAULT_WORKSPACE,
) -> None:
    """Open the leaderboards in MLflow's UI.

    It listens on 127.0.0.1, admits only you, prints a link to each board, and runs until Ctrl-C.

    \b
    Examples:
      oncobench ui
      oncobench ui --dataset kirc --task vital-status
      oncobench ui --trials-of best
      oncobench ui --no-browser --port 5050
    """
    from oncobench.api.ui import serve_ui
    from oncobench.reporting.formatting import format_value
    from oncobench.tracking.server import open_browser

    def show_urls(urls: dict[str, str]) -> None:
        for title, url in urls.items():
            print(f"{format_value(title)}\n  {url}", flush=True)
        logger.info("Press Ctrl-C to stop.")
        if browser:
            open_browser(next(iter(urls.values())))

    serve_ui(workspace, dataset, task, board, port=port, trials_of=trials_of, on_start=show_urls)
