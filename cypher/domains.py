"""Which domain a name belongs to, by the public suffix list."""

import re
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from publicsuffixlist import PublicSuffixList

# No top-level domain begins with a digit, which tells a name from an address.
_TOP_LEVEL = re.compile(r"[^\W\d_][\w-]*")


@cache
def _suffixes() -> PublicSuffixList:
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList()


def domain_of(name: str) -> str | None:
    """Return the part of a name that one owner registers, or None for an address or a bare word."""
    _, dot, top_level = name.rpartition(".")
    if not (dot and _TOP_LEVEL.fullmatch(top_level)):
        return None
    return _suffixes().privatesuffix(name) or name


def is_on_the_internet(domain: str) -> bool:
    """Whether it could be registered, unlike `printer.corp` or `wpad.local`."""
    return _suffixes().publicsuffix(domain, accept_unknown=False) is not None
