"""The `nestfold` command."""

import shlex
import sys
import warnings
from collections.abc import Sequence

from cyclopts import CycloptsError, UnusedCliTokensError

from nestfold.cli.app import app
from nestfold.cli.console import prepare_streams, tell
from nestfold.cli.spelling import in_command_terms
from nestfold.errors import NestfoldError, listing
from nestfold.own_process import claim

_FAILED, _MISUSED, _INTERRUPTED = 1, 2, 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and give its exit status."""
    prepare_streams()
    if arguments is None:  # the process is ours
        claim()
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: tell(f"Warning: {message}")
            app(_with_markers_attached(sys.argv[1:] if arguments is None else arguments))
    except UnusedCliTokensError as error:
        tell(
            f"Error: No flag takes {listing(error.unused_tokens or ())}.\n"
            "Write a list with commas and no spaces, and put a name that has spaces in quotes. "
            "Add --help to see the options."
        )
        return _MISUSED
    except CycloptsError as error:
        tell(f"Error: {error}\nAdd --help to see the options.")
        return _MISUSED
    except NestfoldError as error:
        tell(f"Error: {in_command_terms(error.message)}")
    except BrokenPipeError:  # the reader, such as head, has had enough
        pass
    except OSError as error:
        tell(f"Error: {error.filename or 'A file'} could not be used: {error.strerror or error}.")
    except MemoryError:
        tell("Error: There is not enough memory.\nUse fewer --jobs, or a smaller table.")
    except KeyboardInterrupt as interrupt:
        tell(" ".join(["\nStopped.", *getattr(interrupt, "__notes__", ())]))
        return _INTERRUPTED
    else:
        return 0
    return _FAILED


def _with_markers_attached(arguments: Sequence[str]) -> list[str]:
    """The parser takes -99,-98 or -Inf for a flag. Its own way round that swallows real flags."""
    words: list[str] = []
    for word in shlex.split(arguments) if isinstance(arguments, str) else arguments:
        if words[-1:] == ["--missing"] and word.startswith("-") and not word.startswith("--"):
            words[-1] += f"={word}"
        else:
            words.append(word)
    return words
