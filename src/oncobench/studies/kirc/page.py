"""The comparison table and HTML page content of the KIRC study."""

from collections.abc import Iterator, Mapping

import numpy as np
from sklearn.metrics import confusion_matrix

from oncobench.reporting.figures.confusion import plot_confusion_matrix
from oncobench.reporting.figures.style import render_svg
from oncobench.reporting.formatting import TableRow
from oncobench.reporting.terminal.subtypes import build_subtype_rows
from oncobench.studies.comparison import (
    PublishedValue,
    StudyPage,
    ValueComparison,
    compare_accuracy,
    format_accuracy_interval,
    format_accuracy_range,
    format_majority_comparison,
)
from oncobench.studies.kirc import published
from oncobench.studies.kirc.figures import plot_error_curves
from oncobench.studies.kirc.genes import build_gene_tables, compare_agreement
from oncobench.studies.kirc.published import MICROARRAY, MUTATIONS
from oncobench.studies.kirc.run import (
    ALL_GENES,
    CLINICAL,
    FORWARD,
    FORWARD_SELECTORS,
    RANKED_ARMS,
    KircArm,
    KircResults,
)

TITLE = "The kidney study: survival from mutations and expression"


def build_page(cohorts: Mapping[str, KircResults]) -> StudyPage:
    """Build the comparisons, notes, tables and figures of the study's page.

    Parameters
    ----------
    cohorts : mapping of str to KircResults
        The result of `run_study`.

    Returns
    -------
    StudyPage
    """
    forward = list(_compare_forward_searches(cohorts))
    all_genes = [
        _compare_arm(f"All genes, {name}, {model}", value, cohorts[name], KircArm(ALL_GENES, model))
        for (name, model), value in published.ALL_GENE_ACCURACIES.items()
    ]
    variables = {
        "cohort_sizes": [
            (name, results.context.problem.y.sum(), len(results.context.problem.y))
            for name, results in cohorts.items()
        ],
        "all_gene_rows": [comparison.to_display_row() for comparison in all_genes],
        "ranked_rows": list(_build_ranked_rows(cohorts[MICROARRAY])),
        "forward_rows": [comparison.to_display_row() for comparison in forward],
        "permutation_rows": list(_build_permutation_rows(cohorts)),
        "error_figures": {
            name: render_svg(
                plot_error_curves(results.error_curves, results.context.majority_accuracy)
            )
            for name, results in cohorts.items()
        },
        "confusion_figures": list(_render_confusion_matrices(cohorts)),
        "subtypes": {name: _build_subtype_section(results) for name, results in cohorts.items()},
        **build_gene_tables(cohorts[MUTATIONS]),
    }
    comparisons = [
        *forward,
        *all_genes,
        *compare_agreement(cohorts[MUTATIONS]),
        *_compare_subtypes(cohorts[MICROARRAY]),
    ]
    return StudyPage(TITLE, comparisons, _format_notes(cohorts), variables)


def _format_notes(cohorts: Mapping[str, KircResults]) -> list[str]:
    observed, permuted, nested = [], [], []
    for results in cohorts.values():
        for model in FORWARD_SELECTORS:
            arm = KircArm(FORWARD, model)
            observed.append(results.reproduced[arm].accuracy)
            permuted += results.permuted_accuracies[model]
            nested.append((results.nested[arm], results.context.majority_accuracy))
    return [
        "The study selects genes on all patients, then scores them on the same patients. That "
        f"gives our forward searches {format_accuracy_range(observed)}. On permuted labels, which "
        f"carry no signal, it gives {format_accuracy_range(permuted)}.",
        format_majority_comparison("forward searches", nested),
    ]


def _compare_arm(
    name: str, value: PublishedValue, results: KircResults, arm: KircArm
) -> ValueComparison:
    accuracy, majority = results.reproduced[arm].accuracy, results.context.majority_accuracy
    return compare_accuracy(name, value, accuracy, results.nested[arm], majority)


def _compare_forward_searches(cohorts: Mapping[str, KircResults]) -> Iterator[ValueComparison]:
    for (name, model), (accuracy, gain, gene_count) in published.FORWARD_RESULTS.items():
        results, label = cohorts[name], f"{name}, {model}"
        arm, clinical_arm = KircArm(FORWARD, model), KircArm(CLINICAL, model)
        forward = _compare_arm(f"Forward, {label}", accuracy, results, arm)
        clinical = _compare_arm(
            f"Clinical, {label}", published.CLINICAL_ACCURACIES[model], results, clinical_arm
        )
        nested_gain = results.nested[arm].score - results.nested[clinical_arm].score
        nested_count = float(np.mean([len(genes) for genes in results.nested[arm].selected_genes]))
        yield forward
        yield clinical
        yield ValueComparison(
            f"Gain, {label}", gain, forward.reproduced - clinical.reproduced, nested_gain
        )
        yield ValueComparison(
            f"Genes, {label}", gene_count, len(results.reproduced[arm].genes), nested_count
        )


def _compare_subtypes(results: KircResults) -> Iterator[ValueComparison]:
    for clustering in results.subtypes.clusterings:
        if clustering.k == 3 and clustering.p_value is not None:
            name = f"Log-rank p, {clustering.name}"
            yield ValueComparison(name, published.SUBTYPE_P_VALUE, clustering.p_value)


def _build_ranked_rows(results: KircResults) -> Iterator[TableRow]:
    for arm in RANKED_ARMS:
        nested = results.nested[arm]
        yield {
            "model": arm.model,
            "genes": arm.selection,
            "published": "not available",
            "our run": f"{results.reproduced[arm].accuracy:.1%}",
            "nested": format_accuracy_interval(nested.score, nested.low, nested.high),
            "majority": f"{results.context.majority_accuracy:.1%}",
        }


def _build_permutation_rows(cohorts: Mapping[str, KircResults]) -> Iterator[TableRow]:
    for name, results in cohorts.items():
        for model, accuracies in results.permuted_accuracies.items():
            observed = results.reproduced[KircArm(FORWARD, model)].accuracy
            extreme_count = sum(accuracy >= observed for accuracy in accuracies)
            yield {
                "search": f"{name}, {model}",
                "true labels": f"{observed:.1%}",
                "permuted labels": format_accuracy_range(accuracies),
                "permutations at least as good": f"{extreme_count} of {len(accuracies)}",
            }


def _render_confusion_matrices(cohorts: Mapping[str, KircResults]) -> Iterator[tuple[bytes, str]]:
    """Yield the SVG and caption of each forward search under both protocols."""
    for name, model in published.FORWARD_RESULTS:
        results, arm = cohorts[name], KircArm(FORWARD, model)
        problem = results.context.problem
        nested_labels = np.empty_like(problem.y)
        for fold, fold_result in zip(problem.folds, results.nested[arm].folds, strict=True):
            assert fold_result.prediction is not None
            nested_labels[fold.test] = fold_result.prediction.label
        predictions = {"selected first": results.reproduced[arm].labels, "nested": nested_labels}
        for protocol, labels in predictions.items():
            counts = confusion_matrix(problem.y, labels)
            figure = plot_confusion_matrix(counts, problem.task.to_settings().classes)
            yield render_svg(figure), f"Forward search on the {name}, {model}: {protocol}."


def _build_subtype_section(results: KircResults) -> dict[str, object]:
    """Include survival curves for the clusterings that the study plots, and for the strongest."""
    subtypes = results.subtypes
    plotted = [
        clustering
        for clustering in subtypes.clusterings
        if not clustering.is_collapsed
        and (
            (clustering.method, clustering.k) in published.PLOTTED_CLUSTERINGS
            or clustering is subtypes.strongest
        )
    ]
    rows = build_subtype_rows(subtypes.clusterings)
    return {
        "rows": [{key.replace("_", " "): row[key] for key in row} for row in rows],
        "notes": subtypes.notes,
        "scatter_figure": render_svg(subtypes.scatter()),
        "survival_figures": [
            (render_svg(subtypes.curves(clustering)), clustering.name) for clustering in plotted
        ],
    }
