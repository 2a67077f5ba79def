import html
import re
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from oncobench.api.report import get_figure_directory, write_report
from oncobench.cohort import Labels, Mutations
from oncobench.errors import InputError
from oncobench.plugins.datasets import load_dataset
from tests.support import (
    SMALL_DATASET,
    create_classifier_source,
    invoke_cli,
    run_small_sweep,
    write_plugin,
)

HTML_INJECTION = "<img src=x onerror=alert(1)>"
MARKUP_GENE, MARKUP_CLASSES = '$\\frac{"</svg>$', ("_nö & $a$", "是</script>")
COMMON_FIGURES = {"patient-flow", "leaderboard", "roc", "precision-recall"}
GENE_FIGURES = {"gene-stability", "oncoprint"}


def read_page_text(page):
    return html.unescape(re.sub(r"<[^>]+>", " ", page.read_text(encoding="utf-8")))


def list_figure_names(page, task):
    return {
        file.stem.removeprefix(f"{task}-") for file in get_figure_directory(page).glob(f"{task}-*")
    }


def replace_cohort_fields(**changes):
    dataset = load_dataset(SMALL_DATASET)
    return replace(dataset, cohort=replace(dataset.cohort, **changes))


@pytest.fixture(scope="module")
def survival_report(tmp_path_factory):
    """A survival board with repeats, and the report that the command writes of it."""
    directory = tmp_path_factory.mktemp("survival")
    grid = {"featurizers": "clinical,mutated,clinical+mutated", "models": "cox,baseline"}
    [board] = run_small_sweep(directory / "w", repeats=2, **grid)
    stdout = invoke_cli("report", "--workspace", directory / "w", "--out", directory / "r.html")
    assert stdout.strip() == str(directory / "r.html")
    return board, directory / "r.html"


@pytest.fixture(scope="module")
def adversarial_report(tmp_path_factory):
    """A binary board with markup in every name, and a patient id in an error message."""
    directory, cohort = tmp_path_factory.mktemp("hostile"), load_dataset(SMALL_DATASET).cohort
    labels = (
        cohort.outcomes["response"]
        .table["label"]
        .map({"no": MARKUP_CLASSES[0], "yes": MARKUP_CLASSES[1]})
    )
    ids = cohort.patients
    carriers = ids[labels == MARKUP_CLASSES[1]][5:]
    genes = [MARKUP_GENE] * len(carriers) + ["B", "C"] * 9
    calls = [*carriers, *ids[:18]], genes, ["missense"] * len(genes)
    dataset = replace_cohort_fields(
        clinical=cohort.clinical.assign(barcode=ids + "-01A", **{HTML_INJECTION: 1.0}),
        blocks={"mutations": Mutations.from_calls(*calls, sequenced=ids)},
        outcomes={"../答 $x$": Labels(table=labels.to_frame(), classes=MARKUP_CLASSES)},
        notes=(f"{ids[3]} was dropped.",),
    )
    dataset = replace(dataset, name=HTML_INJECTION, default_tasks=())
    error = f"raise ValueError('no row {ids[0]} at https://ann:hunter2@db.example/x')"
    write_plugin(directory, "model", "faulty", create_classifier_source(error))
    grid = {"featurizers": "mutated", "models": "logistic,faulty,baseline"}
    boards = run_small_sweep(directory / "w", dataset, registry=(directory / "registry",), **grid)
    return write_report(boards, directory / "out" / "r.html", cohort=dataset.cohort)


def test_survival_report_includes_all_figures(survival_report):
    board, page = survival_report
    text = read_page_text(page)
    expected = {"calibration", "decision-curve", "kaplan-meier", "tuning", "subgroups"}
    assert list_figure_names(page, "survival") == COMMON_FIGURES | GENE_FIGURES | expected
    for phrase in ("Added value of omics", "not for clinical decisions", "Adjusted for age, sex"):
        assert phrase in text
    assert "is not exact" in text
    assert f"(AUC\xa0{board.list_scored_records()[0].summary.metrics['td-auc']:.3f})" in text
    assert "SIM-0" not in text


def test_report_roc_includes_best_omics_candidate(tmp_path):
    grid = {"featurizers": "clinical,expression", "models": "cox"}
    [board] = run_small_sweep(tmp_path / "w", f"{SMALL_DATASET}:clinical=2:omics=0", **grid)
    page = write_report([board], tmp_path / "r.html")
    assert [record.config.featurizer for record in board.list_scored_records()] == [
        "clinical",
        "expression",
    ]
    roc = html.unescape(
        (get_figure_directory(page) / "survival-roc.svg").read_text(encoding="utf-8")
    )
    assert all(record.name in roc for record in board.list_scored_records())
    assert "Carriers" not in read_page_text(page)


def test_report_at_risk_counts_ignore_repeats(survival_report):
    svg_content = ElementTree.parse(
        get_figure_directory(survival_report[1]) / "survival-kaplan-meier.svg"
    )
    labels = [node.text for node in svg_content.findall(".//{*}text")]
    initial_counts = [
        labels[labels.index(f"{group} risk") + 1] for group in ("low", "middle", "high")
    ]
    assert sum(map(int, initial_counts)) == 90


def test_report_methods_match_sweep_and_cite_all_references(survival_report):
    text = read_page_text(survival_report[1])
    for phrase in ("3 outer folds", "repeated 2 times", "2 inner folds with up to 2 trials"):
        assert phrase in text
    assert "Grambsch" in text
    assert "XGBoost" not in text
    cited = {
        int(number)
        for citation in re.findall(r"\xa0\[([\d, ]+)\]", text)
        for number in citation.split(",")
    }
    assert cited == set(range(1, survival_report[1].read_text(encoding="utf-8").count("<li>") + 1))


def test_report_redacts_patient_ids_paths_and_passwords(adversarial_report):
    files = [adversarial_report, *get_figure_directory(adversarial_report).iterdir()]
    contents = "".join(file.read_text(encoding="utf-8") for file in files)
    assert "ValueError: no row [id]" in contents
    for secret in ("SIM-0", "hunter2", adversarial_report.parents[1].name):
        assert secret not in contents


def test_report_escapes_markup_in_figures_and_file_names(adversarial_report):
    assert {path.name for path in adversarial_report.parent.iterdir()} == {"r.html", "r-figures"}
    svg_content = {
        file.stem.removeprefix("答-x-"): "".join(ElementTree.parse(file).getroot().itertext())
        for file in get_figure_directory(adversarial_report).iterdir()
    }
    assert MARKUP_GENE in svg_content["oncoprint"]
    assert MARKUP_GENE in svg_content["gene-stability"]
    assert all(name in svg_content["confusion"] for name in MARKUP_CLASSES)


def test_report_page_sorts_and_prints_offline(page, survival_report, adversarial_report):
    requests, page_errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda event_data: page_errors.append(event_data))
    page.goto(adversarial_report.as_uri())
    assert page.inner_text("h1") == f"Benchmark report: {HTML_INJECTION}"
    assert page.locator("img").count() == 0
    table = page.locator("table.sortable").first
    for _ in range(2):
        table.get_by_role("button", name="AUC").click()
        assert "failed" in table.locator("tr").last.inner_text()

    page.goto(survival_report[1].as_uri())
    scores = [f"{record.summary.score:.3f}" for record in survival_report[0].list_scored_records()]
    for expected in (scores[::-1], scores):
        table.get_by_role("button", name="Harrell's C").click()
        assert table.locator("td:nth-child(5)").all_inner_texts() == expected
    page.set_viewport_size({"width": 673, "height": 900})  # The text width of an A4 page.
    page.emulate_media(media="print")
    assert page.evaluate("document.documentElement.scrollWidth") <= 673
    assert (requests, page_errors) == (
        [adversarial_report.as_uri(), survival_report[1].as_uri()],
        [],
    )


def test_multiclass_report_notes_missing_covariates_and_changed_data(tmp_path):
    dataset = replace_cohort_fields(clinical=load_dataset(SMALL_DATASET).cohort.clinical[[]])
    boards = run_small_sweep(
        tmp_path, dataset, task="subtype", featurizers="mutated", models="naive-bayes"
    )
    page = write_report(boards, tmp_path / "r.html", cohort=load_dataset(SMALL_DATASET).cohort)
    expected = {"calibration", "confusion", "gene-stability", "tuning"}
    assert list_figure_names(page, "subtype") == COMMON_FIGURES | expected
    for phrase in ("against the rest", "has no covariates", "neither sex nor age", "has changed"):
        assert phrase in read_page_text(page)


def test_report_notes_missing_survival_curves_and_missing_data(tmp_path):
    source = """
        from oncobench import model

        class Risk:
            def fit(self, X, y): pass
            def predict(self, X): return X.sum(axis=1)

        @model(task="survival")
        def build(trial):
            return Risk()
    """
    write_plugin(tmp_path, "model", "risk", source)
    grid = {"featurizers": "burden", "selectors": "none", "models": "risk"}
    dataset = replace(load_dataset(SMALL_DATASET), name="gone.toml")
    boards = run_small_sweep(tmp_path, dataset, registry=(tmp_path / "registry",), **grid)
    text = read_page_text(write_report(boards, tmp_path / "r.html"))
    for phrase in (
        "no survival curves",
        "could not be read",
        "No candidate has hyperparameters to tune",
    ):
        assert phrase in text
    assert "decision curve analysis" not in text


def test_write_report_deletes_only_stale_figures_when_all_candidates_fail(
    tmp_path, survival_report
):
    write_plugin(
        tmp_path, "model", "faulty", create_classifier_source("raise MemoryError('too big')")
    )
    grid = {"task": "response", "featurizers": "clinical", "models": "faulty"}
    boards = run_small_sweep(tmp_path, registry=(tmp_path / "registry",), **grid)
    page = tmp_path / "r.html"
    page.write_bytes(survival_report[1].read_bytes())
    get_figure_directory(page).mkdir()
    for name in ("survival-roc.svg", "mine.svg"):
        (get_figure_directory(page) / name).touch()
    text = read_page_text(write_report(boards, page))
    assert "No candidate has a score" in text
    assert "too big" in text
    assert {f.stem for f in get_figure_directory(page).iterdir()} == {
        "mine",
        "response-patient-flow",
    }


def test_report_features_requested_constant_candidate(tmp_path, survival_report):
    text = read_page_text(write_report([survival_report[0]], tmp_path / "r.html", model="baseline"))
    assert "the requested candidate: none > none > baseline" in text
    assert "not estimable" in text


def test_write_report_rejects_invalid_arguments_before_writing(tmp_path, survival_report):
    with pytest.raises(InputError, match="No row with a score has svm"):
        write_report([survival_report[0]], tmp_path / "r.html", model="svm")
    with pytest.raises(InputError, match=r"must name an \.html file"):
        write_report([survival_report[0]], tmp_path / "clinical.csv")
    assert not list(tmp_path.iterdir())
