"""Measure the agreement of `forward-svm:exact=false` with the default on the kidney cohorts.

    python benchmarks/forward_svm_agreement.py [--seeds 3] [--shortlist N]

Both searches use the same folds, which depend on the seed. Each accuracy is the maximum of the
selection criterion on all patients, so it is not an estimate of generalization.
"""

import argparse
import time

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.impute import SimpleImputer

from oncobench import featurizers, load_dataset, selectors
from oncobench.arrays import Array
from oncobench.cohort import Labels
from oncobench.cohort.features import FeatureMatrix

COHORTS: dict[str, tuple[str, featurizers.Mutated | featurizers.MatrixColumns]] = {
    "kirc": ("mutations", featurizers.Mutated()),
    "kirc-microarray": ("expression", featurizers.MatrixColumns("expression")),
}
HEADINGS = (
    "Cohort",
    "Seed",
    "Genes, screened / exact",
    "In both",
    "Common prefix",
    "Accuracy",
    "CPU seconds",
)


def load_vital_status(name: str) -> tuple[FeatureMatrix, Array]:
    """Return a cohort's mean-imputed features and its vital status labels."""
    cohort, (block, featurizer) = load_dataset(name).cohort, COHORTS[name]
    labels = cohort.outcomes["vital-status"].subset(cohort.blocks[block].patients)
    assert isinstance(labels, Labels)
    view = cohort.view(labels.patients, [block])
    X = featurizer.fit(view).transform(view).values
    y = (labels.table["label"] == labels.classes[1]).to_numpy()
    return SimpleImputer().fit_transform(X), y


def time_fit(selector: BaseEstimator, X: FeatureMatrix, y: Array) -> tuple[BaseEstimator, float]:
    """Fit `selector`, and return it with the CPU seconds."""
    start = time.process_time()
    selector.fit(X, y)
    return selector, time.process_time() - start


def compare_selectors(
    X: FeatureMatrix, y: Array, seed: int, shortlist: int | None
) -> tuple[object, ...]:
    """Fit both searches, and return the table cells that compare them."""
    screened, screened_seconds = time_fit(
        selectors.ForwardSVM(exact=False, shortlist=shortlist, random_state=seed), X, y
    )
    exact, exact_seconds = time_fit(selectors.ForwardSVM(random_state=seed), X, y)
    matches = [a == b for a, b in zip(screened.order_, exact.order_, strict=False)]
    return (
        f"{len(screened.order_)} / {len(exact.order_)}",
        len(np.intersect1d(screened.order_, exact.order_)),
        [*matches, False].index(False),
        f"{screened.path_.max():.1%} / {exact.path_.max():.1%}",
        f"{screened_seconds:.2f} / {exact_seconds:.1f}",
    )


def print_row(*cells: object) -> None:
    """Print one row of a Markdown table."""
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--shortlist", type=int)
    args = parser.parse_args()
    print_row(*HEADINGS)
    print_row(*["---"] * len(HEADINGS))
    for name in COHORTS:
        X, y = load_vital_status(name)
        # Warm up, so that neither time includes loading the numba cache.
        selectors.ForwardSVM(k=2, exact=False).fit(X, y)
        for seed in range(args.seeds):
            print_row(name, seed, *compare_selectors(X, y, seed, args.shortlist))


if __name__ == "__main__":
    main()
