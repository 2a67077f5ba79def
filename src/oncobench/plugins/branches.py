"""The branches that are fitted for a candidate: availability, clinical, and omics by block."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from oncobench.cohort import CLINICAL
from oncobench.plugins.candidate import Branch, Candidate
from oncobench.plugins.configured import ConfiguredPlugin
from oncobench.plugins.discovery import BUILT_IN_REGISTRY, PluginFile
from oncobench.plugins.plugin import Plugin
from oncobench.plugins.specs import format_spec, normalize_option_name


@dataclass(frozen=True, eq=False, kw_only=True)
class BlockSelector(ConfiguredPlugin):
    """A selector that is fitted on one block.

    Parameters
    ----------
    plugin, name, options
        See `ConfiguredPlugin`. The option `k` is the block's own.
    block : str
        The block's name.
    max_genes : int or None
        The block's share of the candidate's `max_genes`. It is 0 if the shares do not fit.
    """

    block: str
    max_genes: int | None


def resolve_branches(
    candidate: Candidate, task_kind: str, max_genes: int | None, *, with_availability: bool
) -> tuple[Branch, ...]:
    """List the branches to fit, in column order.

    Parameters
    ----------
    candidate : Candidate
    task_kind : str
    max_genes : int or None
        The limit that the blocks of a per-block selector share.
    with_availability : bool
        Whether some patients lack a block. A featureless model gets no indicators in any case.

    Returns
    -------
    tuple of Branch
    """
    branches = []
    if with_availability and candidate.branches:
        branches.append(Branch("clinical", (load_private_step("featurizer", "availability"),)))
    for branch in candidate.branches:
        is_per_block = any(step.is_per_block for step in branch.selectors)
        branches += _split_by_block(branch, task_kind, max_genes) if is_per_block else [branch]
    return tuple(branches)


@cache
def load_private_step(kind: str, name: str) -> ConfiguredPlugin:
    """Load a built-in plugin file that discovery ignores.

    Parameters
    ----------
    kind : {"featurizer", "model"}
    name : str
        The plugin's name. Its file name starts with an underscore.

    Returns
    -------
    ConfiguredPlugin
    """
    path = BUILT_IN_REGISTRY / f"{kind}s" / f"_{name.replace('-', '_')}.py"
    return ConfiguredPlugin.from_options(Plugin.from_file(PluginFile(kind, name, path)), {})


def _split_by_block(branch: Branch, task_kind: str, max_genes: int | None) -> Iterator[Branch]:
    """Give each block its own chain. Blocks without a size share the rest of `max_genes`."""
    featurizers: dict[str, list[ConfiguredPlugin]] = {}
    for step in branch.featurizers:
        blocks = sorted(set(step.get_factory(task_kind).blocks) - {CLINICAL})
        featurizers.setdefault("+".join(blocks), []).append(step)
    sizes = {block: _get_size(branch.selectors[-1], block) for block in featurizers}
    for block, steps in sorted(featurizers.items()):
        limit = None
        if max_genes is not None:
            remainder = max_genes - sum(filter(None, sizes.values()))
            n_unsized = sum(size is None for size in sizes.values())
            limit = 0 if remainder < n_unsized else sizes[block] or remainder // n_unsized
        chain = (_create_block_selector(step, block, limit) for step in branch.selectors)
        yield Branch(branch.role, tuple(steps), tuple(chain))


def _get_size(selector: ConfiguredPlugin, block: str) -> int | None:
    size: int | None = selector.block_sizes.get(
        normalize_option_name(block), selector.options.get("k")
    )
    return size


def _create_block_selector(step: ConfiguredPlugin, block: str, limit: int | None) -> BlockSelector:
    size = _get_size(step, block)
    options = step.plugin_options | ({} if size is None else {"k": size})
    # Preparations are shared by name, so it covers everything that the selection depends on.
    name = format_spec(step.name, {"block": block} | ({} if limit is None else {"genes": limit}))
    return BlockSelector(step.plugin, name, options, block=block, max_genes=limit)
