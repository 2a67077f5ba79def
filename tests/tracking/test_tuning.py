import io
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageFilter

from oncobench.errors import InputError
from oncobench.reporting.figures.kaplan_meier import plot_kaplan_meier
from oncobench.reporting.figures.raster import rasterize_figure
from oncobench.reporting.figures.style import render_png
from oncobench.reporting.figures.svg_tuning import render_tuning_svg
from tests.support import invoke_cli
from tests.tracking.helpers import create_client, search_runs, sync_store


def test_run_tuning_matches_trial_table(workspace):
    sync_store(workspace)
    (run,) = search_runs(workspace, "params.model = 'logistic' and tags.standing = 'listed'")
    directory = workspace / "artifacts" / run.data.tags["oncobench.key"]
    trials, params = pd.read_csv(directory / "trials.csv"), run.data.params
    chosen = trials[trials["chosen"]].groupby("fold")["params.C"].first()
    assert [float(params[f"tuned.fold-{n}.C"]) for n in (1, 2, 3)] == pytest.approx(list(chosen))
    assert float(params["tuned.C"]) == run.data.metrics["tuned.C"] == pytest.approx(chosen.median())
    genes = pd.read_csv(directory / "genes-per-fold.csv").groupby("fold")["gene"].nunique()
    assert run.data.metrics["genes"] == genes.median()
    history = create_client(workspace).get_metric_history(run.info.run_id, "tuning.best-inner-auc")
    expected = trials.groupby("fold")["value"].cummax().groupby(trials["trial"]).mean()
    assert {point.step: point.value for point in history} == pytest.approx(expected.to_dict())
    assert ElementTree.parse(directory / "tuning.svg").find("{*}path[@id='trials']") is not None
    (dataset_input,) = run.inputs.dataset_inputs
    assert dataset_input.dataset.digest == params["data_hash"]
    assert not search_runs(workspace, "tags.standing = 'trial'")


def test_sync_rejects_trials_of_unknown_candidate(workspace):
    with pytest.raises(InputError, match="expression > anova > logistic"):
        invoke_cli("sync", "--workspace", workspace, "--trials-of", "expression > anova > logistik")


def test_render_tuning_svg_skips_failed_trials_and_escapes_title():
    scores = np.array([[np.nan, 0.6, 0.6], [0.6, np.nan, np.nan]])
    svg = ElementTree.fromstring(render_tuning_svg(scores, np.fmax.accumulate(scores, 1), "<&>"))
    assert svg.find("{*}path[@id='trials']").get("d").count("M") == 3
    assert "Inner <&>" in svg.itertext()
    assert b"nan" not in ElementTree.tostring(svg)


def test_rasterize_figure_matches_savefig():
    generator = np.random.default_rng(0)
    time, event, group = generator.exponential(9, 60), generator.random(60) < 0.6, np.arange(60) % 2
    figure = plot_kaplan_meier(time, event, group, ["low", "high"], title="a > b > c")
    images = [
        Image.open(io.BytesIO(png)).convert("L")
        for png in (render_png(figure, 100), rasterize_figure(figure))
    ]
    for image, other in (images, images[::-1]):
        is_near_ink = np.asarray(other.filter(ImageFilter.MinFilter(7))) < 220
        assert is_near_ink[np.asarray(image) < 128].mean() > 0.99
