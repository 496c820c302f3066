"""Printing alerts so that a failure shows before they count as sent."""

import os
import stat
import sys
from contextlib import suppress
from io import UnsupportedOperation

from graphwarden.alerts.ecs import json_line
from graphwarden.cli.terminal import to_json
from graphwarden.verbs import Result


def write_out(result: Result, *, as_one_document: bool) -> None:
    lines = [to_json(result)] if as_one_document else map(json_line, result["alerts"])
    try:
        sys.stdout.writelines(f"{line}\n" for line in lines)
        sys.stdout.flush()
    except OSError:
        # Python would try what is left in the buffer again on its way out, and exit with 120.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise
    with suppress(UnsupportedOperation):  # as when the output is captured in memory
        if stat.S_ISREG(os.fstat(sys.stdout.fileno()).st_mode):
            os.fsync(sys.stdout.fileno())  # some file systems report a full disk only now
