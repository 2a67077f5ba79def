"""The ``oncobench list`` command."""

from typing import Annotated, Literal

from typer import Argument

from oncobench.cli import options


def run(
    kind: Annotated[
        Literal["datasets", "suites", "featurizers", "selectors", "models", "boards"] | None,
        Argument(
            metavar="[KIND]", help="datasets, suites, featurizers, selectors, models or boards."
        ),
    ] = None,
    registry: options.RegistryOption = None,
    workspace: options.WorkspaceOption = options.DEFAULT_WORKSPACE,
    format: options.FormatOption = "table",
) -> None:
    """List the plugins, or the boards of a workspace.

    \b
    Examples:
      oncobench list
      oncobench list models --format json
      oncobench list boards
    """
    from oncobench.plugins.discovery import REGISTRY_KINDS, discover_plugins
    from oncobench.reporting.terminal.leaderboard import build_board_rows
    from oncobench.reporting.terminal.output import print_json, print_rows
    from oncobench.storage import Workspace

    if kind == "boards":
        print_rows(build_board_rows(Workspace.open(workspace).list_boards()), format)
        return
    catalog = discover_plugins(registry or ())
    sections = {
        f"{name}s": catalog.list_files(name)
        for name in REGISTRY_KINDS
        if kind in (None, f"{name}s")
    }
    if format == "json":
        print_json({title: [file.to_json() for file in files] for title, files in sections.items()})
    elif format == "csv":
        print_rows([file.to_json() for files in sections.values() for file in files], format)
    else:
        for title, files in sections.items():
            rows = [{"name": file.name, "description": file.description} for file in files]
            print_rows(rows, format, title=title.capitalize())
