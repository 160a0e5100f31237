"""Errors that the user can act on."""

from collections.abc import Iterator
from contextlib import contextmanager


class FunduscopeError(Exception):
    """A fault in the input or the set-up. The command prints it without a traceback."""


class UnreadablePhoto(FunduscopeError):
    """The file is not a picture that can be decoded whole."""


class UnusablePhoto(FunduscopeError):
    """The picture decodes, but holds nothing to grade."""


class NotAPhoto(FunduscopeError):
    """The file is sound, but of a kind that is not graded, such as a report."""


@contextmanager
def needing_extra(extra: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise FunduscopeError(
            f"This needs {error.name}, which comes with the `{extra}` extra. "
            f'In the Funduscope folder, run: pip install ".[{extra}]"'
        ) from error
