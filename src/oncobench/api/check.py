"""Conformance checks of a plugin."""

from collections.abc import Sequence
from pathlib import Path

from oncobench.engine.executors import ExecutorConfig
from oncobench.plugins.discovery import discover_plugins
from oncobench.testing.conformance import check_plugin


def run_checks(
    spec: str, registry: Sequence[Path] = (), time_limit: float | None = None
) -> list[dict[str, object]]:
    """Run the conformance suite, in a worker process, on every plugin that has a name.

    Parameters
    ----------
    spec : str
        The plugin's name, with any options.
    registry : sequence of Path, default=()
        Additional plugin directories.
    time_limit : float, optional
        The timeout of each check, in seconds.

    Returns
    -------
    list of dict
        One row per check, with the keys of ``oncobench check --format json``.
    """
    files = discover_plugins(registry).find_files(spec.partition(":")[0])
    with ExecutorConfig(1, time_limit=time_limit, isolated=True).create_executor() as executor:
        return [
            {
                "kind": file.kind,
                "task": result.task,
                "check": result.check,
                "passed": result.passed,
                "detail": result.detail,
            }
            for file in files
            for result in check_plugin(file.kind, spec, registry, executor)
        ]
