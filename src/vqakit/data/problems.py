"""Many faults in one message, so that a file is put right in one go."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from vqakit.errors import VqaError

MOST_PROBLEMS_SHOWN = 200


class NoPictures(VqaError):
    """The folders hold no picture at all, as may be meant: scoring needs none."""


def list_problems(title: str, problems: Sequence[str], advice: str = "") -> str:
    lines = [f"{title} ({len(problems):,}):"]
    lines += [f"  {problem}" for problem in problems[:MOST_PROBLEMS_SHOWN]]
    if len(problems) > MOST_PROBLEMS_SHOWN:
        lines.append(f"  and {len(problems) - MOST_PROBLEMS_SHOWN:,} more")
    return "\n".join([*lines, advice] if advice else lines)


def raise_problems(title: str, problems: Sequence[str], advice: str = "") -> None:
    """Raise one `VqaError` that lists the problems, if there are any."""
    if problems:
        raise VqaError(list_problems(title, problems, advice))


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn a failure to read or decode `path` into a `VqaError`."""
    try:
        yield
    except UnicodeDecodeError:
        raise VqaError(
            f'{path} is not UTF-8 text. Save it with that encoding (in Excel, as "CSV UTF-8").'
        ) from None
    except RecursionError:
        raise VqaError(f"{path} is nested too deeply.") from None
    except FileNotFoundError:
        raise VqaError(f"{path} does not exist.") from None
    except OSError as error:
        raise VqaError(f"Cannot read {path}: {error.strerror or error}.") from error
