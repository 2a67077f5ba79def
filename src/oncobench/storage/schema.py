"""The workspace's JSON records. Each `Key` is part of the format in docs/workspace.md.

Importing this module loads neither NumPy nor pandas.
"""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from oncobench.serialization import JsonRecord, Key
from oncobench.tasks.config import CVConfig
from oncobench.tasks.kinds import TaskKind, TaskSettings

FORMAT_VERSION = 1
FIXED_SPLITS = "fixed"

type Status = Literal["ok", "failed", "skipped"]


@dataclass(frozen=True)
class ExclusionRecord(JsonRecord):
    """The number of patients excluded for one reason."""

    reason: Annotated[str, Key("reason")]
    count: Annotated[int, Key("count")]


@dataclass(frozen=True, kw_only=True)
class BoardInfo(JsonRecord):
    """The contents of board.json, which identify no patient.

    Attributes
    ----------
    stratum_counts : tuple of int
        Number of patients in each stratum of `Task.get_strata`.
    splits : str or None
        "fixed" if the outer folds were given, and None if they were drawn.
    metric : str
        Name of the ranking metric. `metric_names` lists all metrics, the default first.
    withheld : tuple of str
        Covariates that the task may not use.
    exclusions : tuple of ExclusionRecord
        All exclusions. `block_exclusions` repeats those due to a missing omics block.
    time_origin : str or None
        The start of follow-up, if the data source states it.
    duplicate_counts : tuple of int
        The number of ids of each patient who has several.
    incomplete_blocks : dict of str to int
        For each block that the candidates read and some patients lack, the number who lack it.
    """

    dataset: Annotated[str, Key("dataset")]
    task: Annotated[str, Key("task")]
    description: Annotated[str, Key("description")]
    data_hash: Annotated[str, Key("data_hash")]
    n_patients: Annotated[int, Key("patients")]
    stratum_counts: Annotated[tuple[int, ...], Key("strata")]
    task_settings: Annotated[TaskSettings, Key("settings")]
    cv: Annotated[CVConfig, Key("splitting")]
    splits: Annotated[str | None, Key("splits", optional=True)] = None
    metric: Annotated[str, Key("metric")]
    metric_title: Annotated[str, Key("metric_title")]
    higher_is_better: Annotated[bool, Key("higher_is_better")]
    metric_names: Annotated[tuple[str, ...], Key("metrics")]
    withheld: Annotated[tuple[str, ...], Key("withheld")]
    exclusions: Annotated[tuple[ExclusionRecord, ...], Key("excluded")]
    block_exclusions: Annotated[tuple[ExclusionRecord, ...], Key("excluded_for_blocks")]
    citation: Annotated[str, Key("citation")]
    terms: Annotated[str, Key("terms")]
    time_origin: Annotated[str | None, Key("time_origin", optional=True)] = None
    duplicate_counts: Annotated[tuple[int, ...], Key("duplicates", optional=True)] = ()
    incomplete_blocks: Annotated[dict[str, int], Key("incomplete_blocks", optional=True)] = field(
        default_factory=dict
    )

    @property
    def task_kind(self) -> TaskKind:
        """The kind of the board's task."""
        return self.task_settings.task_kind

    @property
    def outcome_counts(self) -> str:
        """The outcome's distribution as text, such as "57 events" or "40 early, 20 late"."""
        return self.task_kind.format_counts(self.task_settings, self.stratum_counts)

    @property
    def metric_sign(self) -> int:
        """1 if higher scores are better, otherwise -1."""
        return 1 if self.higher_is_better else -1

    @property
    def uses_default_metric(self) -> bool:
        """Whether the ranking metric is the task kind's default."""
        return self.metric == self.metric_names[0]


@dataclass(frozen=True)
class BrokenPluginRecord(JsonRecord):
    """A plugin that failed to load."""

    kind: Annotated[str, Key("kind")]
    name: Annotated[str, Key("name")]
    error: Annotated[str, Key("error")]


@dataclass(frozen=True, kw_only=True)
class SweepInfo(JsonRecord):
    """The contents of sweep.json: the latest sweep of a board.

    Attributes
    ----------
    start_time : float
        Seconds since the epoch.
    source : str
        The dataset's name or absolute path.
    covariates : tuple of str or None
        The requested covariates, or None for the dataset's default.
    missing_blocks : {"keep", "drop"}
        The policy for patients who lack a block.
    comparator : str or None
        Name of the linear clinical-only candidate.
    flexible_comparator : str or None
        Name of the additive clinical-only candidate. Earlier releases ran none.
    adjustments : tuple of str
        The substage, site and batch columns that `flexible_comparator` reads.
    unused_predictors : tuple of str
        Clinical columns that predict the outcome, and that no comparator reads.
    group_names : dict of str to str
        The name of each large group, by its code.
    blocks : tuple of str
        The blocks that the task may use, including "clinical". Empty in earlier releases.
    planned_keys : tuple of str
        Keys of the sweep's candidate records.
    skipped : dict of str to str
        The reason for each combination of plugins that was not run.
    """

    start_time: Annotated[float, Key("started")]
    source: Annotated[str, Key("source")]
    covariates: Annotated[tuple[str, ...] | None, Key("covariates")]
    missing_blocks: Annotated[Literal["keep", "drop"], Key("missing_blocks", optional=True)] = (
        "drop"
    )
    notes: Annotated[tuple[str, ...], Key("notes")] = ()
    comparator: Annotated[str | None, Key("comparator")]
    flexible_comparator: Annotated[str | None, Key("flexible_comparator", optional=True)] = None
    adjustments: Annotated[tuple[str, ...], Key("adjustments", optional=True)] = ()
    unused_predictors: Annotated[tuple[str, ...], Key("unused_predictors", optional=True)] = ()
    group_names: Annotated[dict[str, str], Key("group_names", optional=True)] = field(
        default_factory=dict
    )
    blocks: Annotated[tuple[str, ...], Key("blocks", optional=True)] = ()
    planned_keys: Annotated[tuple[str, ...], Key("planned")]
    skipped: Annotated[dict[str, str], Key("skipped")]
    broken_plugins: Annotated[tuple[BrokenPluginRecord, ...], Key("broken")]


@dataclass(frozen=True)
class StepRecord(JsonRecord):
    """One configured plugin. `name` includes its options, and `source_hash` covers its code.

    Attributes
    ----------
    blocks : tuple of str
        The cohort blocks that a featurizer reads. Empty in earlier releases.
    """

    kind: Annotated[str, Key("kind")]
    plugin: Annotated[str, Key("plugin")]
    name: Annotated[str, Key("name")]
    options: Annotated[dict[str, Any], Key("options")]
    source_hash: Annotated[str, Key("source")]
    blocks: Annotated[tuple[str, ...], Key("blocks", optional=True)] = ()


@dataclass(frozen=True)
class TuningRecord(JsonRecord):
    """A candidate's tuning budget. `max_genes` is None if unlimited or without omics."""

    n_trials: Annotated[int, Key("trials")]
    max_genes: Annotated[int | None, Key("max_genes")] = None


@dataclass(frozen=True, kw_only=True)
class CandidateConfig(JsonRecord):
    """The contents of candidate.json: everything beyond the board that results depend on.

    Attributes
    ----------
    fold_ids : tuple of (int, int)
        The repeat and index of each outer fold.
    code_hash : str
        Digest of oncobench's own source code.
    versions : dict of str to str
        Library versions.
    adjustments_hash : str or None
        Digest of `Cohort.adjustments`, which the board id does not cover, if the candidate is the
        flexible comparator.
    """

    name: Annotated[str, Key("name")]
    featurizer: Annotated[str, Key("featurizer")]
    selector: Annotated[str, Key("selector")]
    model: Annotated[str, Key("model")]
    uses_omics: Annotated[bool, Key("omics")] = False
    steps: Annotated[tuple[StepRecord, ...], Key("steps")]
    tuning: Annotated[TuningRecord, Key("search")]
    fold_ids: Annotated[tuple[tuple[int, int], ...], Key("folds")]
    code_hash: Annotated[str, Key("code")]
    versions: Annotated[dict[str, str], Key("versions")]
    adjustments_hash: Annotated[str | None, Key("adjustments", optional=True)] = None

    @property
    def components(self) -> dict[str, str]:
        """The names of the featurizer, selector and model, by plugin kind."""
        return {"featurizer": self.featurizer, "selector": self.selector, "model": self.model}


@dataclass(frozen=True, kw_only=True)
class ScoreSummary(JsonRecord):
    """A candidate's cross-validated result.

    Attributes
    ----------
    score, low, high : float or None
        The ranking metric and its 95% confidence limits. None unless `status` is "ok". The limits
        are also None if no resample changes the score.
    metrics : dict of str to float
        Each metric's mean over folds. An undefined mean is NaN, and None once stored.
    seconds : float
        Total time of tuning and refitting.
    trial_error : str or None
        The error of the first failed trial.
    """

    status: Annotated[Status, Key("status")] = "ok"
    error: Annotated[str | None, Key("error")] = None
    score: Annotated[float | None, Key("score")] = None
    low: Annotated[float | None, Key("low")] = None
    high: Annotated[float | None, Key("high")] = None
    metrics: Annotated[dict[str, float | None], Key("metrics")] = field(default_factory=dict)
    seconds: Annotated[float, Key("seconds")] = 0.0
    n_failed_trials: Annotated[int, Key("failed_trials")] = 0
    trial_error: Annotated[str | None, Key("trial_error")] = None


@dataclass(frozen=True, kw_only=True)
class CandidateSummary(ScoreSummary):
    """The contents of summary.json, which is written once every fold has a result.

    Attributes
    ----------
    stats_hash : str
        Digest of the code that computed the summary.
    last_used_time : float
        Start time of the latest sweep that included the candidate.
    is_listed : bool
        False for a comparator that was run only for the verdict.
    """

    stats_hash: Annotated[str, Key("method")] = ""
    last_used_time: Annotated[float, Key("used")]
    is_listed: Annotated[bool, Key("listed")]

    @classmethod
    def from_scores(
        cls, scores: ScoreSummary, *, stats_hash: str, last_used_time: float, is_listed: bool
    ) -> CandidateSummary:
        """Add a sweep's bookkeeping to a result.

        Parameters
        ----------
        scores : ScoreSummary
            A new result, or an earlier `CandidateSummary`.
        stats_hash, last_used_time, is_listed
            See the class attributes.

        Returns
        -------
        CandidateSummary
        """
        values = vars(ScoreSummary.from_json(scores.to_json()))
        return cls(
            **values, stats_hash=stats_hash, last_used_time=last_used_time, is_listed=is_listed
        )


@dataclass(frozen=True)
class TrialRecord(JsonRecord):
    """One tuning trial. `value` is the mean inner-fold score, and NaN or None if it failed."""

    number: Annotated[int, Key("number")]
    params: Annotated[dict[str, Any], Key("params")]
    value: Annotated[float | None, Key("value")]
    error: Annotated[str | None, Key("error")] = None


@dataclass(frozen=True)
class SelectedFeature(JsonRecord):
    """One feature that a fold's selector kept.

    Attributes
    ----------
    direction : int
        Sign of the feature's association with the outcome in the training set.
    n_carriers : int or None
        Number of carriers among all of the board's patients. None for a continuous feature.
    """

    gene: Annotated[str, Key("gene")]
    column: Annotated[str, Key("column")]
    block: Annotated[str, Key("block")]
    direction: Annotated[int, Key("direction")]
    n_carriers: Annotated[int | None, Key("carriers")]
