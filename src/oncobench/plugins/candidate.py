"""A candidate: branches of featurizers and selectors, whose outputs feed one model."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

from oncobench.cohort import CLINICAL
from oncobench.plugins.configured import ConfiguredPlugin

# The featurizer or selector name of a candidate that has none.
NONE_NAME = "none"


@dataclass(frozen=True, eq=False)
class Branch:
    """Featurizers, and the selectors that are applied to their concatenated output.

    Parameters
    ----------
    role : {"clinical", "omics"}
        The kind of feature that a model's `needs` refers to.
    featurizers : tuple of ConfiguredPlugin
        At least one.
    selectors : tuple of ConfiguredPlugin, default=()
        A chain, each fitted on the output of the previous one. A clinical branch has none.
    """

    role: Literal["clinical", "omics"]
    featurizers: tuple[ConfiguredPlugin, ...]
    selectors: tuple[ConfiguredPlugin, ...] = ()

    @property
    def featurizer_name(self) -> str:
        """The featurizers' specs, joined by "+"."""
        return "+".join(step.name for step in self.featurizers)

    @property
    def selector_name(self) -> str:
        """The selectors' specs, joined by "/", or "none"."""
        return "/".join(step.name for step in self.selectors) or NONE_NAME


@dataclass(frozen=True, eq=False)
class Candidate:
    """An unfitted pipeline: one row of a leaderboard.

    Parameters
    ----------
    branches : tuple of Branch
        In column order: the clinical branch, then the omics branch. Either may be absent.
    model : ConfiguredPlugin
    """

    branches: tuple[Branch, ...]
    model: ConfiguredPlugin

    @property
    def name(self) -> str:
        """The stored name, "featurizer > selector > model"."""
        return f"{self.featurizer} > {self.selector} > {self.model.name}"

    @property
    def featurizer(self) -> str:
        """The specs of all featurizers, joined by "+", or "none"."""
        return "+".join(branch.featurizer_name for branch in self.branches) or NONE_NAME

    @property
    def selector(self) -> str:
        """The specs of all selectors, joined by "/", or "none"."""
        return "/".join(step.name for step in self.selectors) or NONE_NAME

    @property
    def clinical(self) -> tuple[ConfiguredPlugin, ...]:
        """The featurizers of the clinical branch."""
        return self._get_featurizers("clinical")

    @property
    def omics(self) -> tuple[ConfiguredPlugin, ...]:
        """The featurizers of the omics branch."""
        return self._get_featurizers("omics")

    @property
    def selectors(self) -> tuple[ConfiguredPlugin, ...]:
        """The selectors of all branches."""
        return tuple(step for branch in self.branches for step in branch.selectors)

    @property
    def steps(self) -> tuple[ConfiguredPlugin, ...]:
        """The featurizers, the selectors and the model, in their stored order."""
        return *self.clinical, *self.omics, *self.selectors, self.model

    def get_blocks(self, task_kind: str) -> set[str]:
        """List the cohort blocks that the candidate reads.

        Parameters
        ----------
        task_kind : str

        Returns
        -------
        set of str
        """
        return get_required_blocks((*self.clinical, *self.omics), task_kind)

    def replace_selectors(self, chain: Sequence[ConfiguredPlugin]) -> Self:
        """Copy the candidate with another selector chain on its omics branch.

        Parameters
        ----------
        chain : sequence of ConfiguredPlugin

        Returns
        -------
        Candidate
        """
        branches = (
            replace(branch, selectors=tuple(chain)) if branch.role == "omics" else branch
            for branch in self.branches
        )
        return replace(self, branches=tuple(branches))

    def _get_featurizers(self, role: str) -> tuple[ConfiguredPlugin, ...]:
        branches = (branch for branch in self.branches if branch.role == role)
        return tuple(step for branch in branches for step in branch.featurizers)


def create_branches(featurizers: Iterable[ConfiguredPlugin], task_kind: str) -> tuple[Branch, ...]:
    """Divide featurizers into a clinical and an omics branch, without selectors.

    Parameters
    ----------
    featurizers : iterable of ConfiguredPlugin
        They are deduplicated and sorted by name.
    task_kind : str

    Returns
    -------
    tuple of Branch
        The branches that have a featurizer.
    """
    steps = sorted({step.name: step for step in featurizers}.values(), key=lambda step: step.name)
    clinical = Branch("clinical", tuple(step for step in steps if is_clinical(step, task_kind)))
    omics = Branch("omics", tuple(step for step in steps if step not in clinical.featurizers))
    return tuple(branch for branch in (clinical, omics) if branch.featurizers)


def get_required_blocks(featurizers: Iterable[ConfiguredPlugin], task_kind: str) -> set[str]:
    """List the cohort blocks that featurizers declare.

    Parameters
    ----------
    featurizers : iterable of ConfiguredPlugin
    task_kind : str

    Returns
    -------
    set of str
    """
    return {block for step in featurizers for block in step.get_factory(task_kind).blocks}


def is_clinical(featurizer: ConfiguredPlugin, task_kind: str) -> bool:
    """Check whether a featurizer reads only the clinical block.

    Parameters
    ----------
    featurizer : ConfiguredPlugin
    task_kind : str

    Returns
    -------
    bool
    """
    return featurizer.get_factory(task_kind).blocks == (CLINICAL,)
