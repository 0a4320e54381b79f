"""What a user can say about how a data file is written. Whatever is left out is inferred."""

import codecs
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ruleforge.errors import UsageError
from ruleforge.language.spelling import is_date_format, listing
from ruleforge.language.types import Type

FORMATS = ("csv", "tsv", "json", "jsonl", "parquet", "xlsx", "xls", "ods", "arff", "c50")
OUTPUT_FORMATS = FORMATS[:6]
SUFFIXES = {".ndjson": "jsonl", ".pq": "parquet", ".xlsm": "xlsx", ".names": "c50", ".tab": "tsv"}
SUFFIXES |= {".xlsb": "xls"} | {f".{name}": name for name in FORMATS}
_QUOTES = ("double", "backslash", "none")
# For each field of ReadOptions: its flag, and the placeholder and text that --help shows.
FLAGS = {
    "format": ("--format", "NAME", f"{listing(FORMATS, 'or')}."),
    "sep": ("--sep", "CHAR", "What separates cells, or `tab`, or `space`."),
    "quotes": ("--quotes", "NAME", "How a quote in a cell is written: double, backslash or none."),
    "encoding": ("--encoding", "NAME", "Such as cp1251."),
    "sheet": ("--sheet", "NAME", "An Excel sheet, or its number."),
    "skip": ("--skip", "N", "Lines above the header."),
    "header": ("--header/--no-header", "", "Whether one row names the columns, or none."),
    "decimal": ("--decimal", "CHAR", "A point or a comma."),
    "date_format": ("--date-format", "FORMAT", "Such as %d/%m/%Y."),
    "missing": ("--missing", "[COLUMN=]MARK", "One more mark of no value. Repeatable."),
    "types": ("--type", "COLUMN=TYPE", f"{listing(list(Type), 'or')}. Repeatable."),
}
# The fields that hold for a decision table too.
TABLE_FLAGS = ("sheet", "skip", "sep", "encoding", "decimal", "date_format", "types")
HEADER_FLAGS = {"--header": True, "--no-header": False}


@dataclass(frozen=True)
class ReadOptions:
    format: str | None = None
    sep: str | None = None
    quotes: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    # The number of lines above the header.
    skip: int | None = None
    header: bool | None = None
    decimal: str | None = None
    date_format: str | None = None
    # Marks of a missing value, besides the usual ones. Each is MARK or COLUMN=MARK.
    missing: tuple[str, ...] = ()
    types: Mapping[str, Type] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name, choices in (("format", FORMATS), ("quotes", _QUOTES)):
            if (given := getattr(self, name)) not in (None, *choices):
                raise UsageError(f"--{name} must be {listing(choices, 'or')}, not {given}")
        if self.sep is not None and (len(self.sep) != 1 or self.sep in '"\r\n'):
            raise UsageError(f"--sep must be one character, or `tab`, not {self.sep!r}")
        if self.decimal not in (None, ".", ","):
            raise UsageError(f'--decimal must be "." or ",", not {self.decimal!r}')
        try:
            "a".encode(codecs.lookup(self.encoding or "utf-8").name)
        except (LookupError, ValueError):
            message = f"--encoding names no encoding that is known: {self.encoding}"
            raise UsageError(message) from None
        if self.date_format is not None and not is_date_format(self.date_format):
            wanted = "a year and a month, as in %d/%m/%Y"
            raise UsageError(f"--date-format needs {wanted}, not {self.date_format}")

    def flags(self) -> Iterator[str]:
        """Yield the words that give these options again, but for the types, which rules declare."""
        for name, value in vars(self).items():
            if name == "header":
                yield from (flag for flag, means in HEADER_FLAGS.items() if means is value)
            elif value is not None and name != "types":
                for each in value if name == "missing" else [value]:
                    yield from (FLAGS[name][0], str(each))


def parse_options(given: Mapping[str, Sequence[str] | None]) -> ReadOptions:
    """Build options from the texts given for each field. If a field takes one, the last counts."""
    values: dict[str, Any] = {name: texts[-1] for name, texts in given.items() if texts}
    if sep := values.get("sep"):
        values["sep"] = {"tab": "\t", "\\t": "\t", "space": " "}.get(sep, sep)
    if (skip := values.get("skip")) is not None:
        if not (skip.isdecimal() and len(skip) < 19):
            raise UsageError(f"--skip must be a whole number of 0 or more, not {skip}")
        values["skip"] = int(skip)
    if (header := values.get("header")) is not None:
        if header not in ("True", "False"):
            raise UsageError(f"header must be True or False, not {header}")
        values["header"] = header == "True"
    values["missing"] = tuple(given.get("missing") or ())
    values["types"] = dict(map(_typed_column, given.get("types") or ()))
    return ReadOptions(**values)


def _typed_column(text: str) -> tuple[str, Type]:
    name, _, kind = text.rpartition("=")
    if not name or kind.strip().lower() not in list(Type):
        raise UsageError(f"--type takes COLUMN={listing(list(Type), 'or')}, not {text}")
    return name, Type(kind.strip().lower())
