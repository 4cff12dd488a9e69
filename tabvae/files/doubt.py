"""What is said when a file has one reading that needs explaining, or two."""

import warnings

from ..messages import Message, Options


class Doubt(UserWarning):
    """The file can be read in two ways, and the usual one was taken. The message names the options that settle it."""


class Assumption(UserWarning):
    """The file has one reading, which was taken. The message says what was assumed."""


def doubt(*parts: str | Options) -> None:
    warnings.warn(Message(*parts), Doubt, stacklevel=2)


def assume(cause: str, *advice: str | Options, **options: object) -> None:
    """Say that the file is read with these options, which the user can pass to make it quiet."""
    warnings.warn(Message(f"{cause}, so it was read with ", Options(options), *advice, "."), Assumption, stacklevel=2)
