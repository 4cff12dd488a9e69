"""Messages that carry the options which they name as data, so that the command can spell those its own way."""

from collections.abc import Callable, Iterable
from typing import Any

LONGEST_QUOTE = 60


def brief(value: object) -> str:
    """A cell or a name as a message quotes it: only its start, if it is long."""
    text = repr(value)
    return text if len(text) <= LONGEST_QUOTE else f"{text[:LONGEST_QUOTE]}…"


class Options(dict[str, Any]):
    """Keyword arguments that a message advises. The value `...` names an option and leaves its value open."""

    def __str__(self) -> str:
        return ", ".join(f"{name}={'' if value is ... else repr(value)}" for name, value in self.items())


class Message(str):
    """The text of an error or a warning, made of `parts`: plain text, `Options`, and other messages."""

    parts: tuple["str | Options", ...]

    def __new__(cls, *parts: "str | Options") -> "Message":
        message = super().__new__(cls, "".join(map(str, parts)))
        message.parts = parts
        return message


def spelled(message: object, spell: Callable[[Options], str]) -> str:
    """A message's text, with `spell` applied to each of its options. All else stays as it is."""
    if isinstance(message, BaseException) and message.args and isinstance(message.args[0], Message):
        message = message.args[0]
    if isinstance(message, Message):
        return "".join(spelled(part, spell) for part in message.parts)
    return spell(message) if isinstance(message, Options) else str(message)


def either(choices: Iterable[Options], joint: str = " or else ") -> Message:
    return Message(*[part for choice in choices for part in (joint, choice)][1:])
