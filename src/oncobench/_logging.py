"""The handler and level of the ``oncobench`` logger."""

import logging
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager

logger = logging.getLogger("oncobench")


class StderrHandler(logging.Handler):
    """Write each message as one line to the current ``sys.stderr``.

    The stream is looked up per record, because notebooks and progress bars replace it.

    Parameters
    ----------
    wrap : bool, default=False
        Whether to wrap lines to the width of the terminal, if the stream is one.
    """

    def __init__(self, *, wrap: bool = False) -> None:
        super().__init__()
        self.wrap = wrap

    def emit(self, record: logging.LogRecord) -> None:
        # Messages quote input files, which may contain terminal control sequences.
        text = re.sub(r"[\x00-\x1f\x7f-\x9f]+", " ", self.format(record))
        if self.wrap and sys.stderr.isatty():
            import shutil
            import textwrap

            width = shutil.get_terminal_size().columns
            text = textwrap.fill(text, width, break_long_words=False, break_on_hyphens=False)
        print(text, file=sys.stderr, flush=True)


def install_handler(*, wrap: bool = False) -> None:
    """Send the package's messages to standard error, replacing any previous `StderrHandler`.

    Parameters
    ----------
    wrap : bool, default=False
        Whether to wrap lines to the width of the terminal.
    """
    for handler in [handler for handler in logger.handlers if isinstance(handler, StderrHandler)]:
        logger.removeHandler(handler)
    logger.addHandler(StderrHandler(wrap=wrap))
    logger.propagate = False
    if logger.level == logging.NOTSET:
        logger.setLevel(logging.INFO)


@contextmanager
def suppress_info(quiet: bool) -> Iterator[None]:
    """Temporarily drop messages below ``WARNING``.

    Parameters
    ----------
    quiet : bool
        If False, the level is unchanged.
    """
    previous_level = logger.level
    if quiet:
        logger.setLevel(max(previous_level, logging.WARNING))
    try:
        yield
    finally:
        logger.setLevel(previous_level)
