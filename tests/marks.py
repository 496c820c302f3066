"""Which cases of a costly test `make test` runs."""

import pytest


def slow_after(count, cases):
    """Return the cases, of which all but the first `count` are left to `make test-all`."""
    return [
        pytest.param(case, marks=[pytest.mark.slow] * (place >= count))
        for place, case in enumerate(cases)
    ]
