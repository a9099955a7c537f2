"""The `sarsa` command's exit status, and its faults. It imports little, so that Ctrl-C is heard from the start."""

import io
import os
import sys
import traceback
from collections.abc import Sequence


def main(argv: Sequence[str] | None = None) -> int:
    """Return 0 for an answer, 1 only when `claims` finds a violation, 2 for what cannot be done, and 3 for a bug."""
    sys.stderr = sys.stderr or io.StringIO()  # it is None when closed
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    try:
        return _run(list(sys.argv[1:] if argv is None else argv))
    except KeyboardInterrupt:
        return _fail("interrupted", 130)
    except Exception:  # Python's own status for it would be 1
        return _fail(f"this is a fault of the program\n{traceback.format_exc()}", 3)


def _run(words: list[str]) -> int:
    from sarsa import commands
    from sarsa.common import InputError, Unavailable

    if sys.stdout is None:
        return _fail("cannot write the answer: standard output is closed", 2)
    try:
        output, violated = commands.run(words)
    except SystemExit as stop:  # argparse has refused an option, or has put its help in the buffer
        if stop.code:
            raise
        output, violated = "", False
    except (InputError, Unavailable, MemoryError) as error:
        return _fail(str(error) or "out of memory", 2)
    try:
        print(output, end="", flush=True)
    except OSError as error:
        _discard(sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):  # the reader, such as `head`, has had enough
            return 141
        return _fail(f"cannot write the answer: {error.strerror}", 2)
    return int(violated)


def _fail(message: str, status: int) -> int:
    try:
        print(f"sarsa: {message}", file=sys.stderr)
    except OSError:
        _discard(sys.stderr.fileno())
    return status


def _discard(descriptor: int) -> None:
    """Send what is left in a stream's buffer nowhere, or Python would try to write it again as it exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
