"""The entry point. It imports little, so that Ctrl-C is handled from the first moment."""

import gc
import sys

from graphwarden import interrupts


def console() -> int:
    """Run as a process of its own, which need not collect garbage while it imports."""
    with interrupts.handled():
        gc.set_threshold(100_000)
        status = main()
        gc.freeze()  # nor as it ends, which takes over a second once torch is loaded
        return status


def main(argv: list[str] | None = None) -> int:
    from graphwarden.shadowing import name_clash

    if clash := name_clash():
        print(f"Error: {clash}", file=sys.stderr)
        return 1
    from graphwarden.cli.running import run

    return run(argv)
