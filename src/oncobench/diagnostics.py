"""Coded diagnostics: notes and warnings that code can identify without parsing their text."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Diagnostic:
    """A note or warning for the user.

    Parameters
    ----------
    code : str
        Stable kebab-case identifier, such as ``"unclassified-variants"``. Code branches on this,
        never on `message`.
    message : str
        What was found and where, as complete sentences.
    hint : str, default=""
        What the user can do about it.
    """

    code: str
    message: str
    hint: str = ""

    def __str__(self) -> str:
        return f"{self.message} {self.hint}" if self.hint else self.message
