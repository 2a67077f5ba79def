"""The entry point of ``python -m oncobench``."""

from oncobench.cli.app import main

main()
