"""The outcome of a call that produced no result."""

from dataclasses import dataclass
from typing import Literal, Self

from oncobench.errors import UnsuitableError
from oncobench.plugins.plugin import format_exception


@dataclass(frozen=True)
class Failure:
    """A picklable description of an error.

    Parameters
    ----------
    cause : str
        One-line error message.
    status : {"failed", "skipped"}, default="failed"
        "skipped" if the plugin does not apply to the data.
    """

    cause: str
    status: Literal["failed", "skipped"] = "failed"

    @classmethod
    def from_exception(cls, error: BaseException) -> Self:
        """Describe an exception.

        Parameters
        ----------
        error : BaseException

        Returns
        -------
        Failure
            With the status "skipped" for an `UnsuitableError`.
        """
        is_unsuitable = isinstance(error, UnsuitableError)
        return cls(format_exception(error), "skipped" if is_unsuitable else "failed")
