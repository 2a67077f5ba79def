"""The comparison table and HTML page content of the LUAD study."""

from collections.abc import Iterator

import numpy as np

from oncobench.algorithms.featurizers.panel import select_panel_genes
from oncobench.reporting.figures.curves import plot_roc_curves
from oncobench.reporting.figures.style import render_svg
from oncobench.reporting.formatting import TableRow
from oncobench.stats.curves import average_curves, compute_roc_curve, get_fold_scores
from oncobench.studies.comparison import (
    StudyPage,
    ValueComparison,
    compare_accuracy,
    format_accuracy_interval,
    format_majority_comparison,
)
from oncobench.studies.luad import published
from oncobench.studies.luad.figures import plot_arm_accuracies, plot_loadings, plot_restarts
from oncobench.studies.luad.protocol import RestartResults, concatenate_restarts, get_pca_components
from oncobench.studies.luad.run import ARMS, FORWARD, SVM, LuadArm, LuadResults
from oncobench.tasks.base import BinaryScores

TITLE = "The lung study: tumor stage from mutations"
_MAX_PATHS = 10


def build_page(results: LuadResults) -> StudyPage:
    """Build the comparisons, notes, tables and figures of the study's page.

    Parameters
    ----------
    results : LuadResults
        The result of `run_study`.

    Returns
    -------
    StudyPage
    """
    restarts, y_test = concatenate_restarts(results.draws), results.broad.y
    test_roc = compute_roc_curve(BinaryScores(y_test == 1, restarts.risk_score))
    rankings = get_fold_scores(results.context.problem, results.nested_gene_net.folds)
    nested_roc = average_curves([compute_roc_curve(ranking) for ranking in rankings])
    test_majority = np.bincount(y_test).max() / len(y_test)
    estimates = [
        (estimate, results.context.majority_accuracy)
        for estimate in (*results.nested.values(), results.nested_gene_net)
    ]
    notes = [
        _format_restart_note(restarts, len(y_test), test_majority),
        format_majority_comparison("classifiers", estimates),
    ]
    roc_curves = {"Best restart, Broad": test_roc, "Nested, TCGA": nested_roc}
    variables = {
        "test_count": len(y_test),
        "training_count": len(results.tcga.y),
        "nested_count": len(results.context.problem.y),
        "test_accuracies": restarts.test_accuracy,
        "arm_rows": list(_build_arm_rows(results)),
        "arm_figure": render_svg(plot_arm_accuracies(results)),
        "restart_figure": render_svg(
            plot_restarts(restarts.test_accuracy, len(y_test), test_majority)
        ),
        "roc_figure": render_svg(plot_roc_curves(roc_curves)),
        "development_selected_accuracy": np.mean(
            [draw.test_accuracy[draw.development_accuracy.argmax()] for draw in results.draws]
        ),
        **_build_path_section(restarts),
        **_build_loading_section(results),
    }
    comparisons = [
        *_compare_gene_net(results, restarts, test_roc.area),
        *_compare_arms(results),
        *_compare_feature_counts(results),
    ]
    return StudyPage(TITLE, comparisons, notes, variables)


def _format_restart_note(restarts: RestartResults, test_count: int, majority: float) -> str:
    accuracies, target = restarts.test_accuracy, published.GENE_NET_TEST_ACCURACY
    reached_count = int(np.sum(accuracies.round(3) >= target.value))
    return (
        "The author's public code trains the 4-layer network 1,000 times and keeps the run that "
        f"is best on the test set. Our {len(accuracies):,} restarts average "
        f"{accuracies.mean():.1%} on Broad's {test_count} patients, whose majority class is "
        f"{majority:.1%}. The best scores {accuracies.max():.1%}, and {reached_count or 'none'} of "
        f"them reached the published {target}."
    )


def _compare_gene_net(
    results: LuadResults, restarts: RestartResults, test_auc: float
) -> Iterator[ValueComparison]:
    nested, majority = results.nested_gene_net, results.context.majority_accuracy
    test = float(restarts.test_accuracy[restarts.best_index])
    training = float(restarts.training_accuracy[restarts.best_index])
    yield compare_accuracy(
        "4-layer network, test", published.GENE_NET_TEST_ACCURACY, test, nested, majority
    )
    yield ValueComparison("4-layer network, AUC", published.GENE_NET_AUC, test_auc, nested.auc)
    yield compare_accuracy(
        "4-layer network, training",
        published.GENE_NET_TRAINING_ACCURACY,
        training,
        nested,
        majority,
    )


def _compare_arms(results: LuadResults) -> Iterator[ValueComparison]:
    majority = results.context.majority_accuracy
    accuracies = {arm: results.reproduced[arm].test_accuracy for arm in ARMS}
    best_arm = max(accuracies, key=accuracies.__getitem__)
    yield compare_accuracy(
        "Grid, best test",
        published.BEST_TEST_ACCURACY,
        accuracies[best_arm],
        results.nested[best_arm],
        majority,
    )
    yield ValueComparison(
        "Grid, median test",
        published.TYPICAL_TEST_ACCURACY,
        float(np.median(list(accuracies.values()))),
        float(np.median([estimate.score for estimate in results.nested.values()])),
        baseline=majority,
    )
    for name, classifier in (("SVM", SVM), ("50-node network", "network, 50 nodes")):
        arm = LuadArm("gene-effects", "none", classifier)
        yield compare_accuracy(
            f"{name}, unreduced, training",
            published.UNREDUCED_TRAINING_ACCURACY,
            results.reproduced[arm].training_accuracy,
            results.nested[arm],
            majority,
        )


def _compare_feature_counts(results: LuadResults) -> Iterator[ValueComparison]:
    for (featurizer, reduction), count in published.COMPONENT_COUNTS.items():
        components = results.reproduced[LuadArm(featurizer, reduction, SVM)].selection.columns
        yield ValueComparison(f"Components, {featurizer}, {reduction}", count, len(components))
    panel = select_panel_genes(results.tcga.cohort.mutations, None, None)
    added_count = len(panel) - len(published.LITERATURE_PANEL)
    yield ValueComparison("Genes added as frequent", published.FREQUENT_GENE_COUNT, added_count)


def _build_arm_rows(results: LuadResults) -> Iterator[TableRow]:
    for arm, holdout in results.reproduced.items():
        nested = results.nested[arm]
        yield {
            "featurizer": arm.featurizer,
            "reduction": arm.reduction,
            "classifier": arm.classifier,
            "features": len(holdout.selection.columns),
            "TCGA, training": f"{holdout.training_accuracy:.1%}",
            "Broad": f"{holdout.test_accuracy:.1%}",
            "TCGA, nested": format_accuracy_interval(nested.score, nested.low, nested.high),
        }


def _build_path_section(restarts: RestartResults) -> dict[str, object]:
    rows = [
        {
            "rank": rank,
            "gene": path["gene"],
            "effect": path["column"].split()[-1],
            "carriers": path["carriers"],
            "hidden node": path["hidden"] + 1,
            "odds of stage II–IV": path["direction"],
            "strength": path["strength"],
        }
        for rank, path in enumerate(restarts.paths, start=1)
    ]
    return {
        "path_rows": rows[:_MAX_PATHS],
        "published_paths": [
            next(row for row in rows if row["gene"] == gene) for gene in published.PATH_GENES
        ],
        "carried_feature_count": len(rows),
    }


def _build_loading_section(results: LuadResults) -> dict[str, object]:
    pca, forward_genes, forward_components = (
        results.reproduced[LuadArm("gene-counts", reduction, classifier)].selection
        for reduction, classifier in (("NB + PCA", SVM), ("NB", FORWARD), ("NB + PCA", FORWARD))
    )
    selected_genes = list(forward_genes.columns.gene)
    selected_components = np.flatnonzero(np.isin(pca.columns.name, forward_components.columns.name))
    input_genes = list(pca.input_columns.gene[pca.source_indices])
    figure = plot_loadings(
        get_pca_components(pca), input_genes, selected_genes, selected_components
    )
    return {
        "loading_figure": render_svg(figure),
        "selected_genes": selected_genes,
        "published_genes": published.SELECTED_GENES,
        "confirmed_genes": [gene for gene in published.SELECTED_GENES if gene in selected_genes],
    }
