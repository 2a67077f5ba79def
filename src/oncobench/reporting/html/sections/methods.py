"""The methods section, generated from the stored results, and its numbered references."""

import tomllib
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from oncobench import __version__
from oncobench.experiments.verdict import get_verdict
from oncobench.reporting.html.context import (
    ReportContext,
    has_clinical_features,
    is_tuned,
)
from oncobench.reporting.html.elements import TextElement
from oncobench.reporting.html.privacy import redact_paths_and_secrets
from oncobench.stats.intervals import N_BOOTSTRAP_DRAWS, STANDARD_ERROR_INFLATION
from oncobench.storage import CandidateRecord

_REFERENCES_PATH = Path(__file__).parents[1] / "references.toml"


class Bibliography:
    """The references of one page.

    Attributes
    ----------
    cited_references : list of str
        The text of each cited reference, in order of first citation.
    """

    def __init__(self) -> None:
        self._references = tomllib.loads(_REFERENCES_PATH.read_text(encoding="utf-8"))["reference"]
        self.cited_references: list[str] = []

    def cite(self, *topics: str) -> str:
        """Cite every reference about any of the topics.

        Parameters
        ----------
        *topics : str
            Values of the `about` lists in references.toml.

        Returns
        -------
        str
            A citation such as " [1, 2]", or "" if no reference matches.
        """
        texts = [
            reference["text"]
            for reference in self._references
            if not set(topics).isdisjoint(reference["about"])
        ]
        self.cited_references += [text for text in texts if text not in self.cited_references]
        numbers = sorted(self.cited_references.index(text) + 1 for text in texts)
        return f"\xa0{numbers}" if numbers else ""


def build_methods_section(
    context: ReportContext, figure_names: Collection[str], bibliography: Bibliography
) -> TextElement:
    """Describe the data, candidates, validation, statistics and software of a board.

    Parameters
    ----------
    context : ReportContext
        The board.
    figure_names : collection of str
        The chapter's figures. Only the methods behind these are described.
    bibliography : Bibliography
        Receives the citations.

    Returns
    -------
    TextElement
    """
    records = [
        record
        for record in context.board.list_current_records()
        if record.summary.status != "skipped"
    ]
    paragraphs = [
        [
            *_describe_data(context),
            *_describe_candidates(records, bibliography),
            *_describe_validation(context, records, bibliography),
        ]
    ]
    if context.scored_records:
        statistics = _describe_statistics(context, bibliography)
        paragraphs.append([*statistics, *_describe_figures(context, figure_names, bibliography)])
    paragraphs[-1] += _describe_software(context, records)
    return TextElement([" ".join(sentences) for sentences in paragraphs])


def _describe_data(context: ReportContext) -> Iterator[str]:
    info = context.board.info
    source = f" ({redact_paths_and_secrets(info.citation)})" if info.citation else ""
    yield (
        f"We analyzed the outcome “{info.task}” in {info.n_patients} patients "
        f"({_join_with_and(context.task_view.outcome_counts)}) of the dataset "
        f"{redact_paths_and_secrets(info.dataset)}{source}."
    )
    if info.time_origin:
        yield f"Follow-up was measured from {redact_paths_and_secrets(info.time_origin)}."
    covariates = [str(name) for name in context.covariates if name not in info.withheld]
    if covariates and any(map(has_clinical_features, context.board.list_current_records())):
        yield f"The clinical covariates were {_join_with_and(covariates)}."
    if info.incomplete_blocks:
        counts = [f"{count} without {name} data" for name, count in info.incomplete_blocks.items()]
        yield (
            f"Patients who lacked an omics block were kept ({_join_with_and(counts)}). Each block "
            "was preprocessed on the training patients who had it, and its features were set to "
            "their means for the others. Every model with features, including the clinical ones, "
            "received an indicator for each block that enough training patients had and lacked."
        )


def _describe_candidates(
    records: Sequence[CandidateRecord], bibliography: Bibliography
) -> Iterator[str]:
    steps = [step for record in records for step in record.config.steps if step.plugin != "none"]
    phrases = []
    for kind in ("featurizer", "selector", "model"):
        plugins = {step.name: step.plugin for step in steps if step.kind == kind}
        names = [
            redact_paths_and_secrets(name) + bibliography.cite(plugin)
            for name, plugin in sorted(plugins.items())
        ]
        if names:
            phrases.append(f"the {kind}{'s' if len(names) > 1 else ''} {_join_with_and(names)}")
    if phrases:
        noun = "candidate pipelines" if len(records) > 1 else "candidate pipeline"
        yield f"We ran {len(records)} {noun}, built from {'; '.join(phrases)}."
    if failed_count := sum(record.summary.status == "failed" for record in records):
        yield f"Of these, {failed_count} failed and went unranked."


def _describe_validation(
    context: ReportContext, records: Sequence[CandidateRecord], bibliography: Bibliography
) -> Iterator[str]:
    cv = context.board.info.cv
    repeats = f", repeated {cv.repeats} times" if cv.repeats > 1 else ""
    origin = "fixed in advance" if context.board.info.splits else "stratified by outcome"
    grouping = "" if context.problem.groups is None else ", with no group split across folds"
    yield (
        f"Performance was estimated by nested cross-validation{bibliography.cite('nested')} on the "
        f"same {cv.outer} outer folds, {origin}{grouping}{repeats} (seed {cv.seed}). "
        "Filtering, imputation, scaling, feature selection and tuning used training patients only."
    )
    if tuned_records := [record for record in records if is_tuned(record)]:
        max_trials = max(len(fold.trials) for record in tuned_records for fold in record.folds)
        yield (
            f"In each outer fold, hyperparameters were tuned on {cv.inner} inner folds with up to "
            f"{max_trials} trials of Optuna's tree-structured Parzen "
            f"estimator{bibliography.cite('tuning')}."
        )
    limits = (record.config.tuning.max_genes for record in records)
    for limit, count in sorted(Counter(limit for limit in limits if limit is not None).items()):
        yield f"For {count} of the candidates, at most {limit} genes were allowed."


def _describe_statistics(context: ReportContext, bibliography: Bibliography) -> Iterator[str]:
    metric, view = context.problem.metric, context.task_view
    verdict = get_verdict(context.board)
    units = "held-out patients" if context.problem.groups is None else "groups of patients"
    detail = ""
    if view.settings.horizon and not context.board.info.uses_default_metric:
        detail = f" for events {view.horizon_phrase}"
    elif view.is_multiclass and metric.name == "auc":
        detail = " (each class against the rest, averaged)"
    yield (
        f"Candidates were ranked by {metric.title}{bibliography.cite(metric.name)}{detail}, "
        f"computed within each outer fold and then averaged. Its 95% interval comes from "
        f"{N_BOOTSTRAP_DRAWS} bootstrap resamples of the {units}, with the standard error "
        f"multiplied by {STANDARD_ERROR_INFLATION} to account for variation in the training set."
    )
    if context.problem.groups is not None:
        yield (
            "The interval uses Student's t for the effective number of groups, and with few groups "
            "is no narrower than that from resampling patients."
        )
    if verdict.tests:
        comparators = "a prespecified linear clinical model"
        if len(verdict.tests) > 1:
            comparators += (
                " and an additive one, whose splines, missing-value indicators, substages, sites "
                "and pairwise interactions were selected by cross-validation within each training "
                "set"
            )
        yield (
            f"The added value of omics was tested against {comparators}. The clinical variables "
            f"were {', '.join(verdict.adjusted_for)}. A claim required a lead over each clinical "
            "model by paired differences, with a bootstrap max-statistic over all the omics "
            f"candidates tried ({verdict.omics_tried})."
        )
    if verdict.tried > 1:
        yield (
            f"The top score was corrected for being the best of {verdict.tried} by bootstrap bias "
            f"correction{bibliography.cite('winner')}."
        )


def _describe_figures(
    context: ReportContext, figure_names: Collection[str], bibliography: Bibliography
) -> Iterator[str]:
    cite, view = bibliography.cite, context.task_view
    if "roc" in figure_names:
        weighting = view.roc_weighting and view.roc_weighting.format(citation=cite("td-auc"))
        yield f"ROC and precision–recall curves were computed per fold{weighting} and averaged."
    if "calibration" in figure_names:
        yield "Calibration compared predicted and observed risk in quantile groups."
    if "decision-curve" in figure_names:
        citation = cite(*view.net_benefit_topics)
        yield f"Net benefit was assessed by decision curve analysis{citation}."
    if "kaplan-meier" in figure_names:
        yield (
            "Held-out patients were assigned to the risk tertiles of their fold's training set, "
            f"and survival was estimated by the Kaplan–Meier method{cite('kaplan-meier')}. Hazard "
            f"ratios of the out-of-fold score{cite('pre-validation')} come from Cox "
            f"regression{cite('cox')} stratified by fold, in lifelines{cite('lifelines')}; "
            "proportional hazards were checked on scaled Schoenfeld "
            f"residuals{cite('proportional hazards')}."
        )
    if "gene-stability" in figure_names:
        yield f"Stability of gene selection was measured by Nogueira's index{cite('stability')}."
    if "panel-curve" in figure_names:
        yield "Panels of fixed sizes were compared with random panels on the same nested folds."


def _describe_software(context: ReportContext, records: Sequence[CandidateRecord]) -> Iterator[str]:
    versions = sorted({pair for record in records for pair in record.config.versions.items()})
    libraries = _join_with_and([f"{name} {version}" for name, version in versions])
    yield f"The software was oncobench {__version__}{f', with {libraries}' if versions else ''}."
    if terms := context.board.info.terms:
        yield f"Terms of the data: {redact_paths_and_secrets(terms).rstrip('.')}."


def _join_with_and(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
