"""The functions of text whose meaning must not depend on the platform."""

# The characters with Unicode's White_Space property.
SPACES = "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(
    map(chr, range(0x2000, 0x200B))
)


def lower(text: str) -> str:
    """Return the text by Unicode's simple case mapping, which gives one code point for one."""
    return text.lower() if text.isascii() else "".join([letter.lower()[0] for letter in text])


def upper(text: str) -> str:
    """As `lower`. So ß stays, since its capital is two letters."""
    return text.upper() if text.isascii() else "".join(map(_capital, text))


def _capital(letter: str) -> str:
    return next(form for form in (letter.upper(), letter.title(), letter) if len(form) == 1)


def trim(text: str) -> str:
    return text.strip(SPACES)


def split(text: str, separator: str) -> tuple[str, ...] | None:
    return tuple(text.split(separator)) if separator else None
