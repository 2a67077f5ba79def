"""The ``oncobench describe`` command."""

from oncobench.cli import options


def run(
    dataset: options.DatasetOption,
    covariates: options.CovariatesOption = None,
    registry: options.RegistryOption = None,
    format: options.FormatOption = "table",
) -> None:
    """Show a cohort's tasks, omics blocks, covariates, exclusions and preprocessing.

    \b
    Examples:
      oncobench describe --dataset kirc
      oncobench describe --dataset cohort.toml --format json
    """
    from oncobench.api.describe import describe
    from oncobench.reporting.terminal.description import print_description

    description = describe(
        dataset, covariates=options.split_names(covariates), registry=registry or ()
    )
    print_description(description.to_json(), format)
