"""The errors that clinspan raises on purpose. Their messages never hold note text."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class ClinspanError(Exception):
    """A fault that the user can mend, described in one line."""


class InputError(ClinspanError):
    """An input or output that cannot be used at all."""


class RecordError(InputError):
    """One bad record. Readers yield it in the record's place, so that the others go on."""


class ModelError(ClinspanError):
    """A model folder that is missing, damaged or too new, or lacks what was asked of it."""


class RecipeError(ClinspanError):
    """A recipe that is invalid or does not fit the corpus."""


class MissingExtraError(ClinspanError):
    """A feature whose optional dependencies are not installed."""


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Turn a failed import inside the block into advice on what to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"{purpose} needs the '{extra}' extra ({error.name} is missing): "
            f"install clinspan[{extra}], in a checkout with pip install '.[{extra}]'"
        ) from error


def refuse_newer(where: object, found: int, known: int, error: type[ClinspanError] = InputError) -> None:
    """Whatever clinspan stores has a format number, so that an earlier release refuses it and does not misread it."""
    if found > known:
        raise error(f"{where} is of format {found}, newer than {known}: upgrade clinspan")


def with_id(where: object, identifier: object) -> str:
    """A record's place for a message. An id that reads like words is left out, since it may be part of a note."""
    name = str(identifier) if type(identifier) in (str, int) else ""
    is_plain = 0 < len(name.split()) <= (2 if any(map(str.isdigit, name)) else 1) and len(name) <= 200
    return f"{where} (id {name})" if is_plain else str(where)


def suggest(word: str, choices: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest valid one, or all of them."""
    names = list(choices)
    nearest = get_close_matches(word, names, n=1)
    return f"did you mean '{nearest[0]}'?" if nearest else f"choose from: {', '.join(names) or '(none)'}"
