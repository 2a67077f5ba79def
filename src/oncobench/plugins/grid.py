"""Expansion of the user's lists of plugins into the candidates of one task."""

import difflib
import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any

from oncobench.cohort import CLINICAL, MUTATIONS, Dataset
from oncobench.errors import InputError, PluginError, create_unknown_name_error
from oncobench.plugins.branches import load_private_step
from oncobench.plugins.candidate import NONE_NAME, Candidate, create_branches, get_required_blocks
from oncobench.plugins.configured import ConfiguredPlugin
from oncobench.plugins.resolver import PluginResolver, PluginSpec
from oncobench.plugins.specs import normalize_option_name, parse_spec, split_specs
from oncobench.tasks import get_task_kind

logger = logging.getLogger(__name__)

ALL_NAME = "all"

PluginSpecs = str | Sequence[Any] | Mapping[str, Any] | None
# Featurizers joined by "+", selectors chained by "/", or one model.
type _Steps = tuple[ConfiguredPlugin, ...]


@dataclass(frozen=True)
class GridSpec:
    """The Cartesian product of three lists of plugins.

    Parameters
    ----------
    featurizers, selectors, models : str, sequence or mapping of name to object, optional
        None is the default list, and "all" is every plugin of that kind.
    """

    featurizers: PluginSpecs = None
    selectors: PluginSpecs = None
    models: PluginSpecs = None


@dataclass
class GridExpansion:
    """The result of expanding grids.

    Parameters
    ----------
    candidates : dict of str to Candidate
        By name.
    skipped : dict of str to str
        The reason for each plugin or pairing that does not apply.
    broken : dict of (kind, name) to str
        The error of each plugin that cannot be imported.
    absent_featurizers : set of str
        The featurizers that were dropped, because the dataset has no data for them.
    """

    candidates: dict[str, Candidate] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    broken: dict[tuple[str, str], str] = field(default_factory=dict)
    absent_featurizers: set[str] = field(default_factory=set)


class CandidateGrid:
    """Creates the candidates of one task.

    Parameters
    ----------
    resolver : PluginResolver
    dataset : Dataset
    task : str
        Name of one of the dataset's outcomes.
    drop_absent : bool, default=False
        Whether a named featurizer whose block is absent is dropped, instead of being an error.
    """

    def __init__(
        self, resolver: PluginResolver, dataset: Dataset, task: str, *, drop_absent: bool = False
    ) -> None:
        self._resolver, self._dataset, self._drop_absent = resolver, dataset, drop_absent
        outcome = dataset.cohort.outcomes[task]
        self._kind = get_task_kind(outcome.kind)
        covariates = set(dataset.cohort.clinical.columns) - set(outcome.withheld)
        self._blocks = set(dataset.cohort.blocks) | ({CLINICAL} if covariates else set())
        self._expansion = GridExpansion()

    def expand_grids(self, grids: Sequence[GridSpec]) -> GridExpansion:
        """Create the distinct candidates of some grids.

        Parameters
        ----------
        grids : sequence of GridSpec

        Returns
        -------
        GridExpansion

        Raises
        ------
        InputError
            If a name or an option is unknown, or a named featurizer's block is absent.
        """
        self._expansion = GridExpansion()
        for grid in grids:
            featurizers = list(self._resolve_featurizers(grid.featurizers))
            chains = self._resolve_specs("selector", _to_list(grid.selectors) or [])
            for (model,) in self._resolve_specs("model", _to_list(grid.models) or [ALL_NAME]):
                pairs = self._pair_model(model, featurizers, chains if grid.selectors else None)
                for candidate in pairs:
                    self._expansion.candidates.setdefault(candidate.name, candidate)
        return self._expansion

    def get_comparator(self) -> Candidate | None:
        """Create the linear clinical-only candidate that a verdict compares against.

        Returns
        -------
        Candidate or None
            None if the task has no covariate.
        """
        if CLINICAL not in self._blocks:
            return None
        return self.get_candidate(CLINICAL, None, self._kind.comparator)

    def get_flexible_comparator(self) -> Candidate | None:
        """Create the additive clinical-only candidate that a verdict also compares against.

        Returns
        -------
        Candidate or None
            None if the task has no covariate.
        """
        if CLINICAL not in self._blocks:
            return None
        featurizer = load_private_step("featurizer", "clinical-flexible")
        model = load_private_step("model", "additive")
        return Candidate(create_branches([featurizer], self._kind.name), model)

    def get_candidate(
        self, featurizer: PluginSpec, selector: PluginSpec | None, model: PluginSpec
    ) -> Candidate:
        """Create one candidate.

        Parameters
        ----------
        featurizer, selector, model : str or object
            One spec each. A `selector` of None is the model's default.

        Returns
        -------
        Candidate

        Raises
        ------
        InputError
            If the specs give no candidate, or several.
        """
        grid = GridSpec([featurizer], None if selector is None else [selector], [model])
        expansion = self.expand_grids([grid])
        if len(expansion.candidates) != 1:
            skip_reasons = (f"{name}: {reason}" for name, reason in expansion.skipped.items())
            message = "; ".join([*expansion.broken.values(), *skip_reasons])
            raise InputError(message or "Name one featurizer, selector and model.")
        return next(iter(expansion.candidates.values()))

    def _pair_model(
        self,
        model: ConfiguredPlugin,
        featurizers: Sequence[_Steps],
        chains: Sequence[_Steps] | None,
    ) -> Iterator[Candidate]:
        factory = model.get_factory(self._kind.name)
        if factory.featureless:
            yield Candidate((), model)
            return
        if chains is None:
            default_selector = factory.selector or self._kind.default_selector
            chains = self._resolve_specs("selector", [default_selector])
        for steps in featurizers:
            candidate = Candidate(create_branches(steps, self._kind.name), model)
            if not set(factory.needs) <= {branch.role for branch in candidate.branches}:
                reason = f"it needs {' and '.join(factory.needs)} columns"
                self._expansion.skipped[f"{model.name} on {candidate.featurizer}"] = reason
            elif candidate.omics:
                yield from map(candidate.replace_selectors, chains)
            else:
                yield candidate

    def _resolve_featurizers(self, specs: PluginSpecs) -> Iterator[_Steps]:
        for spec in _to_list(specs) or [None]:
            is_explicit = spec is not None and not _is_all(spec)
            expanded = [spec] if is_explicit else self._list_featurizers(every=spec is not None)
            if is_explicit and self._drop_absent:
                expanded = self._drop_absent_featurizers(spec)
            for steps in self._resolve_specs("featurizer", expanded):
                required_blocks = get_required_blocks(steps, self._kind.name)
                self._dataset.cohort.require_blocks(required_blocks)
                missing_blocks = sorted(required_blocks - self._blocks)
                if not missing_blocks:
                    yield steps
                elif is_explicit:
                    raise InputError(
                        f'The featurizer "{"+".join(step.name for step in steps)}" needs '
                        f"{' and '.join(missing_blocks)} data, which this task of "
                        f"{self._dataset.name} lacks. It has: "
                        f"{', '.join(sorted(self._blocks)) or 'no data'}."
                    )

    def _drop_absent_featurizers(self, spec: PluginSpec) -> list[PluginSpec]:
        """Return the spec without the featurizers that lack data, or nothing if none is left."""
        parts, kept = _split_compound("featurizer", spec), []
        for part in parts:
            name = parse_spec(part)[0] if isinstance(part, str) else None
            if name is None or self._resolver.has_featurizer(name):
                steps = [step for (step,) in self._resolve_specs("featurizer", [part])]
                if get_required_blocks(steps, self._kind.name) <= self._blocks:
                    kept.append(part)
                    continue
                name = steps[0].name
            self._expansion.absent_featurizers.add(name)
            self._expansion.skipped[name] = "the dataset has no data for it"
        if len(kept) == len(parts):
            return [spec]
        return ["+".join(map(str, kept))] if kept else []

    def _list_featurizers(self, *, every: bool) -> list[str]:
        """List the default specs and, with `every`, each plugin with and without clinical data."""
        blocks = ["mutated" if name == MUTATIONS else name for name in self._dataset.cohort.blocks]
        combined = [f"{CLINICAL}+{name}" for name in blocks]
        defaults = list(self._dataset.featurizers) or [CLINICAL, *blocks, *combined]
        names = [*self._resolver.list_names("featurizer"), *blocks] if every else []
        return defaults + [prefix + name for name, prefix in product(names, ("", f"{CLINICAL}+"))]

    def _resolve_specs(self, kind: str, specs: Sequence[PluginSpec]) -> list[_Steps]:
        """Resolve specs, keeping those whose plugins all import and support the task."""
        resolved = []
        for item in specs:
            for spec in self._resolver.list_names(kind) if _is_all(item) else [item]:
                parts = _split_compound(kind, spec)
                steps = tuple(self._resolver.resolve_spec(kind, part) for part in parts)
                if all(self._check_step(step, is_explicit=not _is_all(item)) for step in steps):
                    resolved.append(steps)
        return resolved

    def _check_step(self, step: ConfiguredPlugin, *, is_explicit: bool) -> bool:
        """Return whether a step is usable, and record the reason if it is not."""
        try:
            factory = step.plugin.find_factory(self._kind.name)
        except PluginError as error:
            self._expansion.broken[step.plugin.kind, step.name] = str(error)
            return False
        if factory is not None:
            step.check_options(self._kind.name)
            self._check_block_sizes(step)
        elif is_explicit:
            self._expansion.skipped[step.name] = f"not for {self._kind.name} tasks"
        return factory is not None

    def _check_block_sizes(self, step: ConfiguredPlugin) -> None:
        """Reject a misspelled block. Tolerate an absent one, as in one cohort of a suite."""
        blocks = list(map(normalize_option_name, self._dataset.cohort.blocks))
        for name in sorted(step.block_sizes.keys() - set(blocks)):
            if difflib.get_close_matches(name, blocks):
                raise create_unknown_name_error(f'block in "{step.name}"', name, blocks)
            logger.warning(
                '%s has no block "%s", so k.%s is ignored.', self._dataset.name, name, name
            )


def check_plugin_names(resolver: PluginResolver, grids: Sequence[GridSpec]) -> None:
    """Check the selectors and models of some grids, which needs no dataset.

    Parameters
    ----------
    resolver : PluginResolver
    grids : sequence of GridSpec

    Raises
    ------
    InputError
        If a name is unknown.
    """
    for grid in grids:
        for kind, specs in (("selector", grid.selectors), ("model", grid.models)):
            for spec in _to_list(specs) or ():
                for part in () if _is_all(spec) else _split_compound(kind, spec):
                    resolver.resolve_spec(kind, part)


def get_matrix_names(dataset: Dataset) -> set[str]:
    """List a dataset's matrix blocks, each of which is a featurizer of the same name.

    Parameters
    ----------
    dataset : Dataset

    Returns
    -------
    set of str
    """
    return set(dataset.cohort.blocks) - {MUTATIONS}


def _is_all(spec: PluginSpec) -> bool:
    return isinstance(spec, str) and spec.strip().lower() == ALL_NAME


def _to_list(specs: PluginSpecs) -> list[PluginSpec] | None:
    if specs is None:
        return None
    if isinstance(specs, str):
        if not specs.strip(", "):
            raise InputError('A list of plugins is empty. Name at least one, or write "all".')
        return list(split_specs(specs))
    if isinstance(specs, Mapping):
        return list(specs.items())
    return list(specs) if isinstance(specs, list | tuple) else [specs]


def _split_compound(kind: str, spec: PluginSpec) -> list[PluginSpec]:
    """Split a featurizer spec at "+" (except in a number's exponent) or a selector spec at "/"."""
    if not isinstance(spec, str) or kind == "model":
        return [spec]
    if kind == "featurizer":
        return [] if spec == NONE_NAME else list(re.split(r"\+(?!\d)", spec))
    return list(spec.split("/"))
