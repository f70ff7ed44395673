"""Faults that the user can mend. They are shown as a message, with no traceback."""

import errno
import sys
from collections.abc import Iterator
from contextlib import contextmanager


class SweepError(ValueError):
    """Its message says what is wrong and what to do."""


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except SweepError as error:
        sys.exit(f"sltsweep: {error}")
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        advice = "\nThe disk is full. Finished work is kept: make room and run again."
        sys.exit(f"sltsweep: {error}{advice if full else ''}")
