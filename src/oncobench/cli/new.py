"""The ``oncobench new`` command."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option


def run(
    kind: Annotated[
        Literal["model", "selector", "featurizer", "dataset"],
        Argument(metavar="KIND", help="model, selector, featurizer or dataset."),
    ],
    name: Annotated[str, Argument(metavar="NAME", help="Its name, such as my-model.")],
    registry: Annotated[Path, Option(metavar="DIR", help="The plugin directory.")] = Path(
        "registry"
    ),
) -> None:
    """Write a working plugin from a template.

    \b
    Examples:
      oncobench new model knn
      oncobench new featurizer truncated --registry ~/plugins
    """
    import shlex

    from oncobench.plugins.discovery import normalize_plugin_name
    from oncobench.testing.scaffold import write_plugin

    path = write_plugin(kind, name, registry)
    name = normalize_plugin_name(path.stem)
    registry_flag = (
        "" if registry == Path("registry") else f" --registry {shlex.quote(str(registry))}"
    )
    arguments = name if kind == "dataset" else f"simulated --task response --{kind}s {name}"
    print(f"Wrote {path}. Edit it, then:")
    print(f"  oncobench check {name}{registry_flag}")
    print(f"  oncobench sweep --dataset {arguments}{registry_flag}")
