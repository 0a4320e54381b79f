"""Detects a model file's format, and calls the importer for it."""

import re

import chardet

from ruleforge.errors import DataError, UsageError
from ruleforge.importers import jrip
from ruleforge.importers.c50 import model as c50
from ruleforge.importers.dmn import model as dmn
from ruleforge.importers.pmml import model as pmml
from ruleforge.importers.printouts import Line
from ruleforge.importers.to_ruleset import (
    Imported,
    ImportedModel,
    LineError,
    Request,
    TableOptions,
    write,
)
from ruleforge.importers.zen import model as zen
from ruleforge.language.spelling import listing

TABLES = ("csv", "xlsx")
KINDS = ("pmml", "c50", "jrip", "dmn", "zen", *TABLES)
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
# After any byte order mark, in UTF-8 or UTF-16.
_XML = re.compile(rb"[\xef\xbb\xbf\xfe\xff\0\s]*<")
_JSON = re.compile(rb"[\xef\xbb\xbf\xfe\xff\0\s]*\{")
_DMN_ROOT = re.compile(rb"<(?:[\w.-]+:)?definitions[\s>/]")
_SIGNATURES = {
    "c50": re.compile(r"(C5\.0|See5) \[Release|Rule [\d/]+: |Default class:|id=\"See5"),
    "jrip": re.compile(r"JRIP rules:|(\(.*\) )?=> .*=.*\)$"),
}
# R Markdown and reprex put these before what R prints.
_MARGIN = re.compile(r"^(##|#>)(?=\s|$)")


def convert(request: Request, kind: str | None) -> Imported:
    if kind not in (None, *KINDS):
        raise UsageError(f"import reads {listing(KINDS, 'or')}, not {kind}")
    if not request.data.strip():
        raise DataError(f"{request.name} is empty")
    kind = kind or ("zen" if request.name.lower().endswith(".json") else _table_kind(request))
    if kind in TABLES:
        if request.levels or request.exact:
            raise UsageError(
                "--levels and --exact are for the printout of a model, not for a table"
            )
        from ruleforge.importers.sheets import model as sheets  # It needs pandas.

        return sheets.read(request, kind)
    if request.table != TableOptions():
        raise UsageError(
            f"{request.name} is not read as CSV or Excel, so it takes no option for a table; "
            "if it is one, give --from csv"
        )
    model = _model(request, kind)
    return Imported(write(model, request.name), model.origin, model.size, model.warnings)


def _table_kind(request: Request) -> str | None:
    """Return "csv" or "xlsx" if the file is a table, by its first bytes, its name or its lines."""
    name, data = request.name.lower(), request.data
    if data.startswith(b"\xd0\xcf\x11\xe0") or name.endswith((".ods", ".numbers", ".xlsb")):
        raise DataError(
            f"{request.name} is not read as it is; save it as .xlsx, without a password"
        )
    if data.startswith(b"PK\x03\x04") or name.endswith((".xlsx", ".xlsm")):
        return "xlsx"
    if name.endswith((".csv", ".tsv", ".csv.gz")):
        return "csv"
    head = data[:20_000].replace(b"\0", b"").decode("latin-1").lstrip("\xef\xbb\xbf\xfe\xff \t\r\n")
    lines = [_MARGIN.sub("", line).strip() for line in head.splitlines() if line.strip()]
    if head.startswith(("<", "{")) or any(s.match(t) for s in _SIGNATURES.values() for t in lines):
        return None
    parted = max(sum(mark in line for line in lines) for mark in ",;\t|")
    return "csv" if parted > 1 and 2 * parted >= len(lines) else None


def _model(request: Request, kind: str | None) -> ImportedModel:
    if kind == "zen" or (kind is None and _JSON.match(request.data)):
        return zen.read(request)
    try:
        if kind == "dmn" or (kind is None and _is_dmn(request)):
            return dmn.read(request)
        if kind == "pmml" or (kind is None and _XML.match(request.data)):
            return pmml.read(request)
        lines = _lines(request)
        importer = c50 if (kind or _recognise(request, lines)) == "c50" else jrip
        imported: ImportedModel = importer.read(request, lines)
        return imported
    except LineError as error:
        raise DataError(f"{request.name}: {error}") from None


def _is_dmn(request: Request) -> bool:
    start = request.data[:100_000].replace(b"\0", b"")  # It may be in UTF-16.
    is_named = request.name.lower().endswith(".dmn")
    return is_named or bool(_XML.match(start) and _DMN_ROOT.search(start))


def _lines(request: Request) -> list[Line]:
    """Decode the file, and return its non-blank lines, stripped and numbered."""
    data = request.data
    found = chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data))
    try:
        text = data.decode(found["encoding"] or "utf-8").removeprefix("\ufeff")
    except UnicodeError:
        raise DataError(f"{request.name} is not text; save a printout as UTF-8") from None
    texts = (_MARGIN.sub("", line).strip() for line in re.split(r"\r\n?|\n", text))
    return [Line(number, line) for number, line in enumerate(texts, 1) if line]


def _recognise(request: Request, lines: list[Line]) -> str:
    for line in lines:
        for kind, signature in _SIGNATURES.items():
            if signature.match(line.text):
                return kind
    raise DataError(
        f"{request.name} is no decision table, and neither PMML nor the rules that C5.0 or "
        "Weka's JRip print; to find the line at fault, name its kind with --from"
    )
