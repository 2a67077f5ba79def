"""Options shared by several commands. This module must not import a numerical library."""

import functools
import inspect
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Context, Option

DEFAULT_WORKSPACE = Path("mlruns")

_DATASET = Option(
    "--dataset",
    "-d",
    metavar="NAME|PATH",
    help="A dataset's name, a .toml file, a cBioPortal study directory or tarball, "
    "or cbioportal:STUDY_ID.",
)
DatasetOption = Annotated[str, _DATASET]
OptionalDatasetOption = Annotated[str | None, _DATASET]
SweptDatasetOption = Annotated[
    str | None,
    Option("--dataset", "-d", metavar="NAME|PATH", help="[default: the one swept last]"),
]
TaskOption = Annotated[
    str | None, Option("--task", "-t", metavar="NAME", help="A task of the dataset.")
]
CovariatesOption = Annotated[
    str | None,
    Option(metavar="A,B", help="The clinical columns to use instead of the defaults."),
]
MissingBlocksOption = Annotated[
    Literal["keep", "drop"] | None,
    Option(help="What to do with patients who lack an omics block.  [default: the dataset's]"),
]
FormatOption = Annotated[
    Literal["table", "json", "csv", "markdown"],
    Option("--format", case_sensitive=False, help="The output format."),
]
WorkspaceOption = Annotated[
    Path, Option(metavar="DIR", help="The directory of results and MLflow files.")
]
RegistryOption = Annotated[
    list[Path] | None,
    Option(
        metavar="DIR",
        help="An additional plugin directory, structured like ./registry. Repeatable.",
    ),
]
BoardOption = Annotated[
    str | None, Option(metavar="ID", help="A board id, instead of the latest sweep's board.")
]
MetricOption = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="What to tune and rank by: auc (default), accuracy, balanced-accuracy, f1, mcc, "
        "log-loss or brier; for survival c-index (default), uno-c, ibs or td-auc.",
    ),
]
TrialsOption = Annotated[int, Option(min=1, help="Optuna trials per candidate and outer fold.")]
OuterOption = Annotated[int, Option(min=2, help="The number of outer folds, used for scoring.")]
InnerOption = Annotated[int, Option(min=2, help="The number of inner folds, used for tuning.")]
RepeatsOption = Annotated[int, Option(min=1, help="The number of repeats of the outer split.")]
SplitsOption = Annotated[
    str | None,
    Option(
        metavar="FILE.csv|none",
        help="Fixed outer folds, with the columns patient, fold and optionally repeat.  "
        "[default: the dataset's own, if any]",
    ),
]
SeedOption = Annotated[int, Option(min=0, help="The seed from which all random states derive.")]
JobsOption = Annotated[
    int | None, Option("--jobs", "-j", min=1, help="Local worker processes.  [default: every core]")
]
HorizonOption = Annotated[
    float | None,
    Option(
        metavar="TIME",
        help="For uno-c, ibs and td-auc, in the data's own time unit.  [default: five years, "
        "or less if a fold needs it]",
    ),
]
MaxGenesOption = Annotated[
    int | None, Option(min=1, help="The maximum number of genes that a candidate may use.")
]
SchedulerOption = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster, sending it the cohort.")
]
TimeLimitOption = Annotated[
    float | None,
    Option(metavar="SECONDS", help="Fail a candidate's fold after this long.  [default: 3600]"),
]
TrackingUriOption = Annotated[
    str | None,
    Option(
        metavar="URI",
        envvar="MLFLOW_TRACKING_URI",
        help="Log to this MLflow server instead of the workspace's database.",
    ),
]
SharePatientsOption = Annotated[
    bool,
    Option("--share-patients", help="Also send per-patient tables and ids to that server."),
]
ExperimentOption = Annotated[
    str | None,
    Option(
        metavar="NAME",
        envvar="MLFLOW_EXPERIMENT_NAME",
        help="Log to this MLflow experiment.  [default: one per dataset and task]",
    ),
]
TrialsOfOption = Annotated[
    str | None,
    Option(metavar="CANDIDATE|best", help="Also log this candidate's tuning trials as runs."),
]
SavedModelArgument = Annotated[
    Path, Argument(metavar="MODEL", help="A directory written by `oncobench fit`.")
]
TrustScaleOption = Annotated[
    bool,
    Option("--trust-scale", help="Score patients whose values seem to be on another scale."),
]
AlignOption = Annotated[
    bool,
    Option("--align", help="Standardize each gene within this cohort, to its training moments."),
]
MaxAbsentOption = Annotated[
    float,
    Option(
        metavar="SHARE",
        help="The maximum fraction of a block's model weight that may be mean-imputed.",
    ),
]


type Command = Callable[..., None]

# The flags that map one-to-one to fields of SweepConfig. Only flags that the user typed are
# forwarded, so these defaults are for --help.
CONFIG_OPTIONS: dict[str, tuple[object, object]] = {
    "covariates": (CovariatesOption, None),
    "missing_blocks": (MissingBlocksOption, None),
    "metric": (MetricOption, None),
    "horizon": (HorizonOption, None),
    "max_genes": (MaxGenesOption, None),
    "trials": (TrialsOption, 25),
    "outer": (OuterOption, 5),
    "inner": (InnerOption, 5),
    "repeats": (RepeatsOption, 1),
    "splits": (SplitsOption, None),
    "seed": (SeedOption, 0),
    "jobs": (JobsOption, None),
    "scheduler": (SchedulerOption, None),
    "time_limit": (TimeLimitOption, None),
    "registry": (RegistryOption, None),
}


def split_names(text: str | None) -> list[str] | None:
    """Split a comma-separated option.

    Parameters
    ----------
    text : str or None
        The option's value.

    Returns
    -------
    list of str or None
        The non-empty items, or None if the option was omitted.
    """
    return None if text is None else [name.strip() for name in text.split(",") if name.strip()]


def add_config_options(*, exclude: Collection[str] = ()) -> Callable[[Command], Command]:
    """Create a decorator that adds the flags in `CONFIG_OPTIONS` to a command.

    The flags replace the command's keyword-only parameter ``overrides``, which receives those that
    the user typed as a dict keyed by `SweepConfig` field name.

    Parameters
    ----------
    exclude : collection of str, default=()
        Keys of `CONFIG_OPTIONS` that the command does not accept.

    Returns
    -------
    callable
    """
    keyword = functools.partial(inspect.Parameter, kind=inspect.Parameter.KEYWORD_ONLY)
    flags = [
        keyword(name, annotation=annotation, default=default)
        for name, (annotation, default) in CONFIG_OPTIONS.items()
        if name not in exclude
    ]

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def invoke_command(context: Context, **arguments: Any) -> None:
            values = {flag.name: arguments.pop(flag.name) for flag in flags}
            values["covariates"] = split_names(values.get("covariates"))
            overrides = {name: v for name, v in values.items() if _is_explicit(context, name)}
            command(**arguments, overrides=overrides)

        signature = inspect.signature(command)
        parameters = list(signature.parameters.values())
        index = list(signature.parameters).index("overrides")
        parameters[index : index + 1] = [*flags, keyword("context", annotation=Context)]
        vars(invoke_command)["__signature__"] = signature.replace(parameters=parameters)
        invoke_command.__annotations__ = {param.name: param.annotation for param in parameters}
        return invoke_command

    return decorate


def _is_explicit(context: Context, name: str) -> bool:
    source = context.get_parameter_source(name)
    return source is not None and source.name != "DEFAULT"
