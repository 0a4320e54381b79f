"""Rewrites a pattern that ignores case, for which rules have no flag."""

import re

CASE_WARNING = "`lower` stands for the flag that ignores case, though the two differ at İ and ſ."


def in_lower_case(pattern: str) -> str | None:
    """Return the pattern to match with text in lower case, or None if that may match otherwise."""
    ranges = [
        ends
        for inside in re.findall(r"\[((?:\\.|[^]\\])*)", pattern)
        for ends in re.findall(r"([^\\])-(.)", re.sub(r"\\[dswDSW]", "", inside))
    ]
    is_plain = all(re.fullmatch(r"[a-z]{2}|[A-Z]{2}|[ -@]{2}", a + b) for a, b in ranges)
    if not (pattern.isascii() and is_plain) or re.search(r"\\[xu0-9]", pattern):
        return None
    return re.sub(r"\\.|[A-Z]", lambda m: m[0] if m[0][1:] else m[0].lower(), pattern)
