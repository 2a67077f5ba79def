"""The simulated cohorts of calibration.py. Each generator maps (task, seed) to a `Simulation`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from oncobench import Cohort, cohort_from_frames
from oncobench.arrays import Array
from oncobench.plugins.decorators import PluginFactory
from oncobench.plugins.discovery import discover_plugins
from oncobench.plugins.plugin import Plugin
from oncobench.tasks import derive_seed

TASKS = ("response", "survival")
N_PATIENTS, N_HOLDOUT = 400, 3000
CLINICAL_CAUSES = ("substage", "u-shaped-age", "missing-stage", "log-lab", "site")
# The `clinical` and `omics` effect sizes of the `simulated` dataset. The non-null ones were chosen
# from true scores only, to give the best candidate a gain of 0.07 at 400 patients over a weak and
# a strong clinical model.
_NULL_EFFECTS = {"none": (0.0, 0.0), "clinical": (0.8, 0.0)}
_EFFECTS = {
    "response": _NULL_EFFECTS | {"gain": (0.8, 1.07), "strong-gain": (2.0, 1.8)},
    "survival": _NULL_EFFECTS | {"gain": (0.8, 0.9), "strong-gain": (2.0, 1.47)},
}
_TASK_SPECS: dict[str, dict[str, Any]] = {
    "response": {"label": "response"},
    "survival": {"time": "os_months", "event": "os_status"},
}
_N_RESTATING_GENES = 5


@dataclass(frozen=True)
class Simulation:
    """A cohort, whose last `n_holdout` patients only measure the true scores.

    `true_score` is every candidate's true score, if that is known without holdout patients.
    """

    cohort: Cohort
    n_holdout: int = 0
    true_score: float | None = None


@dataclass(frozen=True)
class Scenario:
    """One row of the table `family`."""

    family: str
    task: str
    setting: str
    simulate: Callable[[str, int], Simulation]

    @property
    def name(self) -> str:
        return f"{self.task}-{self.setting}"


def simulate_linear(task: str, seed: int, *, n_patients: int, signal: str) -> Simulation:
    """Draw from the `simulated` dataset, with 20 genes in each of two blocks."""
    cohort_seed = derive_seed(seed, task, n_patients, signal)
    dataset = _load_simulator()(cohort_seed, n_patients + N_HOLDOUT, 20, *_EFFECTS[task][signal])
    return Simulation(dataset.cohort, N_HOLDOUT)


def simulate_restated(
    task: str, seed: int, *, cause: str, n_patients: int = N_PATIENTS, n_genes: int = 200
) -> Simulation:
    """Draw an outcome from one clinical column, of which five genes are noisy copies."""
    rng = np.random.default_rng(derive_seed(seed, task, cause))
    table = _draw_covariates(rng, n_patients)
    covariates = None
    if cause == "substage":
        suffix = rng.integers(3, size=n_patients)
        table["stage"] = rng.choice(["II", "III"], n_patients, p=[0.2, 0.8])
        signal = np.where(table["stage"] == "III", suffix, -1)
        table["stage"] += np.where(signal < 0, "", np.array(["A", "B", "C"])[suffix])
    elif cause == "u-shaped-age":
        signal = (table["age"].to_numpy() - 62) ** 2
    elif cause == "missing-stage":
        signal = rng.random(n_patients) < 0.3
        table.loc[signal, "stage"] = None
    elif cause == "log-lab":
        signal = rng.normal(size=n_patients)
        table["crp"], covariates = np.exp(1 + 1.5 * signal), ["age", "sex", "stage", "crp"]
    else:
        site = rng.integers(6, size=n_patients)
        table["site"], signal = [f"site {code}" for code in site], rng.normal(size=6)[site]
    signal = (signal - signal.mean()) / signal.std()
    genes = rng.normal(size=(n_patients, n_genes))
    genes[:, :_N_RESTATING_GENES] = 0.5 * genes[:, :_N_RESTATING_GENES] + signal[:, None]
    table = table.assign(**_draw_outcomes(rng, 1.2 * signal))
    return Simulation(_build_cohort(table, genes, task, covariates=covariates))


def simulate_availability(
    task: str, seed: int, *, interacts: bool, n_patients: int = N_PATIENTS, n_genes: int = 50
) -> Simulation:
    """Draw noise genes, which 40% of the patients lack, and an outcome that depends on who does.

    With `interacts`, age also predicts the outcome, in opposite directions in the two groups.
    """
    rng = np.random.default_rng(derive_seed(seed, task, "availability", interacts))
    table, has_block = _draw_covariates(rng, n_patients), rng.random(n_patients) < 0.6
    age = (table["age"].to_numpy() - 62) / 11
    risk = np.where(has_block, -0.6, 0.9) + interacts * np.where(has_block, age, -age)
    table = table.assign(**_draw_outcomes(rng, risk))
    cohort = _build_cohort(table, rng.normal(size=(n_patients, n_genes)), task)
    block = cohort.blocks["expression"].subset(cohort.patients[has_block])
    return Simulation(replace(cohort, blocks={"expression": block}))


def simulate_sites(task: str, seed: int, *, n_sites: int, signal: str) -> Simulation:
    """Draw patients from sites, each of which stays in one fold.

    With `signal="noise"`, nothing predicts the outcome. With "site-effects", each site has its own
    baseline risk, its own shift of each gene, and its own effect of one gene, all with mean zero,
    so the true score at a new site is still 0.5. With "gain", that gene has one effect everywhere.
    """
    rng = np.random.default_rng(derive_seed(seed, task, n_sites, signal))
    shares = rng.uniform(1, 2, n_sites)
    site = rng.choice(n_sites, N_PATIENTS, p=shares / shares.sum())
    table, genes = _draw_covariates(rng, N_PATIENTS), rng.normal(size=(N_PATIENTS, 20))
    risk = np.zeros(N_PATIENTS)
    if signal == "site-effects":
        baseline, slope = rng.normal(0, 0.5, (2, n_sites))
        risk = baseline[site] + slope[site] * genes[:, 0]
        genes += rng.normal(0, 0.5, (n_sites, genes.shape[1]))[site]
    elif signal == "gain":
        risk = 0.8 * (table["age"].to_numpy() - 62) / 11 + genes[:, 0]
    table = table.assign(site=[f"site {code}" for code in site], **_draw_outcomes(rng, risk))
    cohort = _build_cohort(table, genes, task, group="site")
    return Simulation(cohort, true_score=None if signal == "gain" else 0.5)


def simulate_duplicates(task: str, seed: int) -> Simulation:
    """Draw 200 patients with noise genes, and list each twice with a little measurement error."""
    rng = np.random.default_rng(derive_seed(seed, task, "duplicates"))
    n_distinct = N_PATIENTS // 2
    table = _draw_covariates(rng, n_distinct).assign(**_draw_outcomes(rng, np.zeros(n_distinct)))
    genes = np.tile(rng.normal(size=(n_distinct, 200)), (2, 1))
    genes += rng.normal(0, 0.05, genes.shape)
    return Simulation(_build_cohort(pd.concat([table, table]), genes, task), true_score=0.5)


def list_scenarios() -> list[Scenario]:
    """List every scenario, in the order of the tables."""
    settings: list[tuple[str, str, Callable[[str, int], Simulation]]] = [
        ("linear", f"{size}-{signal}", partial(simulate_linear, n_patients=size, signal=signal))
        for size in (72, N_PATIENTS)
        for signal in _EFFECTS["response"]
        if (size, signal) != (72, "strong-gain")
    ]
    settings += [
        ("restated", cause, partial(simulate_restated, cause=cause)) for cause in CLINICAL_CAUSES
    ]
    settings += [
        ("availability", name, partial(simulate_availability, interacts=interacts))
        for name, interacts in (("missing-block", False), ("missing-block-by-age", True))
    ]
    settings += [
        ("groups", f"{count}-sites-{signal}", partial(simulate_sites, n_sites=count, signal=signal))
        for signal in ("noise", "site-effects", "gain")
        for count in ((3, 10) if signal == "gain" else (3, 5, 10, 30))
    ]
    settings.append(("groups", "duplicates", simulate_duplicates))
    return [
        Scenario(family, task, setting, simulate)
        for task in TASKS
        for family, setting, simulate in settings
    ]


@cache
def _load_simulator() -> PluginFactory:
    (file,) = discover_plugins(()).find_files("simulated")
    return Plugin.from_file(file).load_factories()[0]


def _draw_covariates(rng: np.random.Generator, n_patients: int) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "age": rng.normal(62, 11, n_patients).clip(25, 95).round(),
            "sex": rng.choice(["female", "male"], n_patients),
            "stage": rng.choice(["I", "II", "III", "IV"], n_patients),
        }
    )


def _draw_outcomes(rng: np.random.Generator, risk: Array) -> dict[str, Array]:
    event_time = 60 * rng.exponential(size=len(risk)) / np.exp(risk)
    censoring_time = rng.uniform(12, 120, len(risk))
    return {
        "response": np.where(risk + rng.logistic(size=len(risk)) > 0.3, "yes", "no"),
        "os_months": np.minimum(event_time, censoring_time).round(2) + 0.01,
        "os_status": (event_time <= censoring_time).astype(int),
    }


def _build_cohort(table: pd.DataFrame, genes: Array, task: str, **settings: Any) -> Cohort:
    """Pass the tables through the readers, as a user's would be."""
    ids = pd.Index([f"P{number:04d}" for number in range(len(table))])
    names = [f"GENE{number}" for number in range(genes.shape[1])]
    return cohort_from_frames(
        table.set_axis(ids),
        tasks={task: _TASK_SPECS[task]},
        matrices={"expression": pd.DataFrame(genes, ids, names)},
        transform="none",
        symbols="as-written",
        **settings,
    )
