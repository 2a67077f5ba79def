"""The schema of a dataset TOML. cBioPortal studies and `from_frames` calls are mapped onto it.

Field names are the TOML's keys, which docs/your-own-data.md documents.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Literal

from oncobench.errors import InputError, create_unknown_name_error

Value = str | bool | int | float
Values = Value | list[Value]
Paths = Path | list[Path]
DecimalMark = Literal[".", ","] | None
SampleKind = Literal["primary", "recurrence", "metastasis", "normal", "model"]
Transform = Literal["auto", "none", "log2", "log2-cpm", "logged-counts", "rank"]
PanelGenes = Literal["common", "all", "own"]
SymbolMode = Literal["auto", "hgnc", "as-written"]

NON_CODING_CLASSES = ("Silent", "Intron", "3'UTR", "3'Flank", "5'UTR", "5'Flank", "IGR", "RNA")
CLINICAL_SETTINGS_LOCATION = "under [clinical] in the TOML, or as a keyword of cohort_from_frames"
DELAYED_ENTRY_MESSAGE = (
    "delayed entry (left truncation) is not modeled: every patient is at risk from time 0. Count "
    "the time from each patient's entry, or use a landmark time after every entry."
)
_DELAYED_ENTRY_KEYS = ("entry", "entry_time", "start", "start_time", "left_truncation")
# The keys that declare each kind of task. A task sets exactly those of one kind.
_TASK_KEYS_BY_KIND = {"classification": {"label"}, "survival": {"time", "event"}}


class _SpecSection:
    __pydantic_config__: ClassVar[dict[str, str]] = {"extra": "forbid"}


@dataclass(frozen=True, kw_only=True)
class ClinicalSpec(_SpecSection):
    """The ``[clinical]`` section: patient tables, covariates, recoding and row filters."""

    path: Paths
    sheet: str | None = None
    decimal: DecimalMark = None
    id: str | None = None
    covariates: list[str] | None = None
    categorical: list[str] = field(default_factory=list)
    missing: list[Value] = field(default_factory=list)
    recode: dict[str, dict[str, Value]] = field(default_factory=dict)
    where: dict[str, Values] = field(default_factory=dict)
    group: str | None = None


@dataclass(frozen=True, kw_only=True)
class SamplesSpec(_SpecSection):
    """The ``[samples]`` section: a sample-to-patient table, and sample kinds by preference."""

    path: Path | None = None
    id: str | None = None
    patient: str | None = None
    type: str | None = None
    keep: list[SampleKind] | None = None


@dataclass(frozen=True, kw_only=True)
class MutationsSpec(_SpecSection):
    """The ``[mutations]`` section: MAFs, sequenced samples, class filters and gene panels."""

    path: Paths
    id: str | None = None
    gene: str | None = None
    variant_class: str | None = None
    split_genes: bool = True
    quality_filter: bool = True
    accept: list[str] = field(default_factory=list)
    sample_sheet: Path | None = None
    sequenced: Path | None = None
    all_sequenced: bool = False
    drop: list[str] = field(default_factory=lambda: [*NON_CODING_CLASSES, "Fusion"])
    keep: dict[str, list[str]] = field(default_factory=lambda: {"TERT": ["5'Flank"]})
    panel: str | None = None
    panel_matrix: Path | None = None
    panels: Paths = field(default_factory=list)
    genes: PanelGenes = "common"
    optional: bool = False


@dataclass(frozen=True, kw_only=True)
class MatrixSpec(_SpecSection):
    """A ``[matrices.NAME]`` section: a numeric matrix, or a directory of GDC STAR counts."""

    path: Path
    sheet: str | None = None
    decimal: DecimalMark = None
    sample_sheet: Path | None = None
    column: str = "unstranded"
    transform: Transform = "auto"
    include: list[str] = field(default_factory=list)
    exclude: list[str] = field(default_factory=list)
    panel: str | None = None
    panel_matrix: Path | None = None
    panel_column: str | None = None
    panels: Paths | None = None
    genes: PanelGenes = "common"
    optional: bool = False


@dataclass(frozen=True, kw_only=True)
class TaskSpec(_SpecSection):
    """A ``[tasks.NAME]`` section: either `label`, or `time` and `event`.

    An `optional` task that cannot be read yields a diagnostic instead of an error.
    """

    time: str | None = None
    censored_time: str | list[str] | None = None
    start_date: str | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    event: str | None = None
    events: Values = field(default_factory=list)
    censored: Values = field(default_factory=list)
    unit: Literal["days", "months", "years"] | None = None
    origin: str = ""
    label: str | None = None
    classes: dict[str, Values] = field(default_factory=dict)
    positive: Value | None = None
    description: str = ""
    optional: bool = False

    def __post_init__(self) -> None:
        _ = self.kind

    @property
    def kind(self) -> str:
        """The name of the task kind that the keys declare."""
        declared = {key for key in set().union(*_TASK_KEYS_BY_KIND.values()) if getattr(self, key)}
        for kind, keys in _TASK_KEYS_BY_KIND.items():
            if keys == declared:
                return kind
        raise ValueError("a task needs either `label`, or both `time` and `event`")

    @property
    def columns(self) -> list[str]:
        """The clinical columns that the task names."""
        names = (
            self.time,
            *to_list(self.censored_time or []),
            self.start_date,
            self.event,
            self.label,
        )
        return [name for name in names if name]


@dataclass(frozen=True, kw_only=True)
class DatasetSpec(_SpecSection):
    """A whole dataset TOML: its metadata and its sections."""

    name: str = ""
    description: str = ""
    citation: str = ""
    terms: str = ""
    default_tasks: list[str] = field(default_factory=list)
    featurizers: list[str] = field(default_factory=list)
    missing_blocks: Literal["keep", "drop"] = "drop"
    symbols: SymbolMode = "auto"
    splits: Path | None = None
    clinical: ClinicalSpec
    samples: SamplesSpec = field(default_factory=SamplesSpec)
    mutations: MutationsSpec | None = None
    matrices: dict[str, MatrixSpec] = field(default_factory=dict)
    tasks: dict[str, TaskSpec] = field(default_factory=dict)


_SECTION_TYPES = {
    "clinical": ClinicalSpec,
    "samples": SamplesSpec,
    "mutations": MutationsSpec,
    "matrices": MatrixSpec,
    "tasks": TaskSpec,
}


def to_list[T](value: T | list[T]) -> list[T]:
    """Normalize a setting that accepts one value or a list.

    Parameters
    ----------
    value : object or list
        The setting.

    Returns
    -------
    list
        `value` itself if it is a list, otherwise ``[value]``.
    """
    return value if isinstance(value, list) else [value]


def parse_spec[T](spec_type: type[T], settings: Mapping[str, Any], source: str) -> T:
    """Validate settings against a section of the schema.

    Parameters
    ----------
    spec_type : type
        `DatasetSpec` or one of its section classes.
    settings : mapping
        Keys and values from a TOML file or a Python call.
    source : str
        Origin of the settings, for the error message.

    Returns
    -------
    object
        An instance of `spec_type`.

    Raises
    ------
    InputError
        For the first unknown, missing or invalid key.
    """
    from pydantic import TypeAdapter, ValidationError

    try:
        return TypeAdapter(spec_type).validate_python(settings)
    except ValidationError as error:
        # A misspelled key is also reported as missing; the misspelling is more informative.
        detail = min(error.errors(), key=lambda item: item["type"] != "unexpected_keyword_argument")
    keys = [str(key) for key in detail["loc"] if "[" not in str(key)]
    problem = detail["msg"].removeprefix("Value error, ") + "."
    if detail["type"] == "unexpected_keyword_argument":
        key = keys.pop()
        section_type: Any = _SECTION_TYPES[keys[0]] if keys else spec_type
        problem = str(create_unknown_name_error("key", key, section_type.__dataclass_fields__))
        if section_type is TaskSpec and key in _DELAYED_ENTRY_KEYS:
            problem = f'"{key}": {DELAYED_ENTRY_MESSAGE} For a calendar date, set `start_date`.'
    elif detail["type"] == "missing":
        problem = f'"{keys.pop()}" is required. Add it.'
    raise InputError(f"{source}{', ' if keys else ''}{'.'.join(keys)}: {problem}")
