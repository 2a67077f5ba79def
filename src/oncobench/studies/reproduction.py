"""Reproduction of a published study, from its run to its HTML page."""

import importlib
from dataclasses import dataclass

from oncobench.engine.executors import ExecutorConfig
from oncobench.errors import create_unknown_name_error
from oncobench.reporting.html.rendering import render_page
from oncobench.studies.comparison import StudyPage, ValueComparison, format_reached_count
from oncobench.studies.runner import StudyBudget, StudyRunner

# Each is a subpackage whose `run` module defines FULL_BUDGET, QUICK_BUDGET and `run_study`, and
# whose `page` module defines `build_page`. Its template is study_NAME.html.
STUDIES = ("luad", "kirc")


@dataclass(frozen=True, eq=False)
class Reproduction:
    """The results of reproducing a study.

    Attributes
    ----------
    title : str
        The study's title.
    comparisons : list of ValueComparison
        Each published value with its reproduction.
    notes : list of str
        Summary paragraphs. For a quick run, the first lists the reductions of the budget.
    html : str
        The complete HTML page.
    """

    title: str
    comparisons: list[ValueComparison]
    notes: list[str]
    html: str


def reproduce_study(
    study: str, executor_config: ExecutorConfig, *, quick: bool = False, seed: int = 0
) -> Reproduction:
    """Run a study under its published protocol and under nested cross-validation.

    Parameters
    ----------
    study : {"luad", "kirc"}
        Name of the study.
    executor_config : ExecutorConfig
        Where to run.
    quick : bool, default=False
        Whether to use fewer restarts, folds and permutations.
    seed : int, default=0
        Random seed.

    Returns
    -------
    Reproduction
        Nothing is written to a workspace.

    Raises
    ------
    InputError
        If `study` is unknown.
    """
    if study not in STUDIES:
        raise create_unknown_name_error("study", study, STUDIES)
    run_module = importlib.import_module(f"{__package__}.{study}.run")
    page_module = importlib.import_module(f"{__package__}.{study}.page")
    budget: StudyBudget = run_module.QUICK_BUDGET if quick else run_module.FULL_BUDGET
    with executor_config.create_executor() as executor:
        results = run_module.run_study(budget, seed, StudyRunner(executor))
    page: StudyPage = page_module.build_page(results)
    notes = [format_reached_count(page.comparisons), *page.notes]
    quick_flag = " --quick" if budget.quick_notice else ""
    html = render_page(
        f"study_{study}.html",
        title=page.title,
        comparison_rows=[comparison.to_display_row() for comparison in page.comparisons],
        notes=notes,
        budget=budget,
        command=f"oncobench reproduce {study}{quick_flag} --seed {seed}",
        **page.variables,
    )
    remarks = list(filter(None, [budget.quick_notice, *notes]))
    return Reproduction(page.title, page.comparisons, remarks, html)
