"""The fixed words and limits of the language."""

VERSION = 1
MAX_BYTES = 20 * 1024 * 1024
MAX_DEPTH = 100
# Of lists within lists, and of loops within loops.
MAX_LEVELS = 5
# The nodes that all calls of a file's own functions may expand to.
MAX_EXPANDED = 200_000
MAX_INCLUDES = 100

RESERVED = frozenset(
    {"if", "then", "else", "and", "or", "not", "in", "is", "missing", "true", "false"}
)
# What other languages call the missing value.
NULL_WORDS = ("null", "none")
