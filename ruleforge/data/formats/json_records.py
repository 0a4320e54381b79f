"""JSON and JSON Lines. A field nested in an object is read by a dotted name.

Any record may bring a new key, so a first pass finds the shape of them all. Arrow then parses the
columns that have one type, and `json` the others and any block with a line that Arrow refuses.
"""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from ruleforge.data import tables
from ruleforge.data.arrow_cells import as_buffer, as_series, matching
from ruleforge.data.cell_parsers import nests_deeper
from ruleforge.data.formats.folders import blocks_of, partition_keys, parts_of
from ruleforge.data.formats.json_documents import records_in
from ruleforge.data.formats.json_shapes import Shape, is_utf8
from ruleforge.data.formats.source import Block, Source
from ruleforge.data.pipeline import map_ahead
from ruleforge.data.tables import (
    ABSENT,
    LONGEST_ROW,
    Batch,
    Broken,
    Field,
    Table,
    check_width,
    objects,
    take,
    too_long,
)
from ruleforge.errors import DataError

Blocks = Callable[[], Iterator[Block]]
# The lines that are parsed before the shape's pattern is tried on the rest of a block again.
_FIRST_LINES = 64
_DEEPEST = 100
_TOO_DEEP = f"nests too deep; the limit is {_DEEPEST} levels"


def starts_as_json(source: Source) -> bool:
    start = "".join(piece[:1000] for piece in islice(source.pieces(), 5))
    return re.match(r'\s*(\[\s*)?\{\s*"', start) is not None


def read(source: Source, named_lines: bool = False) -> Table:
    """Read JSON or JSON Lines, told apart by content, since the suffix is often the other's.

    In a file that is named as JSON Lines, an object is always one record.
    """
    if source.path.is_dir():
        return _folder(source)
    head = [line.lstrip() for line in islice(filter(str.strip, source.pieces()), 2)]
    if not head:
        raise source.empty()
    if head[0].startswith("{") and _is_lines(head, named_lines):
        return _table(source, [source], source.blocks, [], has_lines=True)
    try:
        document = _parse("".join(_document(source)))
    except ValueError as error:
        raise DataError(f"{source.name} is not JSON: {error}") from None
    except RecursionError:
        raise DataError(f"{source.name} {_TOO_DEEP}") from None
    records, notes = records_in(source, document, named_lines)
    encode, blocks, count = json.JSONEncoder(ensure_ascii=False).encode, [], 0
    lines = (f"{encode(record)}\n".encode(errors="backslashreplace") for record in records)
    while part := take(lines, len(records), len):
        progress = (count := count + len(part)) / len(records)
        blocks.append(Block(count - len(part) + 1, pa.array(part, pa.binary()), progress))
    return _table(source, [source], lambda: iter(blocks), notes, has_lines=False)


def _folder(source: Source) -> Table:
    """Read parts in JSON Lines. The keys that subfolders name are put into each record."""
    parts = parts_of(source)
    keys = partition_keys(source, parts)

    def blocks() -> Iterator[Block]:
        for block in blocks_of(parts):
            own, lines = {key: each[block.part].as_py() for key, each in keys.items()}, block.lines
            start = json.dumps(own)[:-1].replace("\\", "\\\\")
            for after, joint in (('"', ", "), ("}", "")) if keys else ():
                lines = pc.replace_substring_regex(
                    lines, rf"^\s*{{\s*{after}", start + joint + after, max_replacements=1
                )
            yield block._replace(lines=lines)

    return _table(source, parts, blocks, [], has_lines=True)


def _is_lines(head: list[str], named_lines: bool) -> bool:
    """Whether the first two lines, of which the first opens an object, are a record each."""
    if len(head[0]) > LONGEST_ROW:
        return named_lines
    is_whole = named_lines and head[0].rstrip().endswith("}")
    return is_whole or (len(head) == 2 and head[1].startswith("{"))


def _document(source: Source) -> Iterator[str]:
    for piece in source.pieces():
        if len(piece) > LONGEST_ROW and '"' not in piece and "," not in piece:
            raise too_long(source.name)
        yield piece


def _parse(text: str) -> Any:
    """Parse JSON. Too deep a nesting raises RecursionError, as `json` itself does far deeper."""
    value = json.loads(text)
    if text.count("{") + text.count("[") > _DEEPEST and nests_deeper(value, _DEEPEST):
        raise RecursionError
    return value


def _record(data: bytes) -> Any:
    try:
        record = _parse(line := data.decode())
    except ValueError as error:
        return Broken(f"it is not JSON: {getattr(error, 'msg', error)}", line)
    except RecursionError:
        return Broken(f"it {_TOO_DEEP}", line)
    return record if isinstance(record, dict) else Broken("it is not an object", line)


def _scan(name: str, blocks: Blocks) -> tuple[Shape, set[int]]:
    """Return the records' shape, and the first line of each block that has a broken one."""
    shape, broken = Shape(), set()

    def unknown(lines: pa.Array, pattern: str) -> pa.Array:
        return lines.filter(~matching(lines, pattern))

    patterned = ((block, shape.pattern()) for block in blocks())
    for first, lines in map_ahead(
        lambda job: (job[0].first, unknown(job[0].lines, job[1])), patterned
    ):
        count = _FIRST_LINES
        while len(lines):
            for record in map(_record, lines[:count].to_pylist()):
                if isinstance(record, Broken):
                    broken.add(first)
                else:
                    shape.add(record)
                check_width(name, len(shape.classes))
            lines, count = unknown(lines[count:], shape.pattern()), count * 4
    return shape, broken


def _fields(name: str, shape: Shape, headers: list[str]) -> list[Field]:
    fields: dict[str, Field] = {}
    columns = {key: place for place, key in enumerate(headers)}
    for keys, held in shape.classes.items():
        key, *path = map(str, keys)
        # A dotted name cannot reach a nested key that has a dot, and would pass for missing.
        if held != {dict} and None not in keys and not any("." in inner for inner in path):
            dotted = ".".join((key, *path)).strip()
            if dotted in fields:
                raise DataError(f"{name} spells the field {dotted} in two ways; use one")
            fields[dotted] = Field(dotted, columns[key], ".".join(path), quoted=held == {str})
    fields.pop("", None)
    return [*fields.values()]


def _table(
    source: Source, parts: list[Source], blocks: Blocks, notes: list[str], has_lines: bool
) -> Table:
    shape, broken = _scan(source.name, blocks)
    headers = [str(path[0]) for path in shape.children[()]]
    twins = _case_twins(headers, source.wanted)
    cases = Counter(map(str.casefold, headers))
    # Only Python's values tell an absent key from null, which matters beside one in another case.
    types = {
        key: shape.arrow_type((key,)) if cases[key.casefold()] == 1 and is_utf8(key) else None
        for key in headers
    }

    def parse(job: tuple[Block, bool]) -> Any:
        block, is_sound = job
        places = np.flatnonzero(matching(block.lines, r"\A\s*\S"))
        lines = block.lines if len(places) == len(block.lines) else block.lines.take(places)
        return *_columns(lines, types, is_sound), (places + block.first) * has_lines, block

    def batches() -> Iterator[Batch]:
        most, start = tables.batch_rows(len(headers)), 1
        jobs = ((part, b.first not in broken) for b in blocks() for part in b.split(most))
        for cells, found, records, lines, block in map_ahead(parse, jobs):
            index = pd.RangeIndex(start, start := start + len(lines))
            columns = [(objects if type(c) is list else as_series)(c, index) for c in cells]
            faults = {index.start + place: fault for place, fault in found.items()}
            name = parts[block.part].name
            batch = Batch(name, index, columns, lines, faults, block.progress, records)
            for key, other in twins:
                own, its = (columns[headers.index(name)] for name in (key, other))
                batch.refuse_other_case(key, own, other, its)
            if len(index):
                yield batch

    if not headers:
        for batch in batches():
            batch.check()
        raise source.empty()
    return Table(
        source.name,
        headers,
        _fields(source.name, shape, headers),
        batches,
        parts[0].notes + notes,
        [shape.python_classes((key,)) for key in headers],
        exact_texts=headers[:2] == ["@time", "@hash"],  # A decision log.
        keys=[".".join(key for key in path if key is not None) for path in shape.classes],
    )


def _columns(
    lines: pa.Array, types: dict[str, Any], is_sound: bool
) -> tuple[list[Any], dict[int, str], pa.Array]:
    """Return the columns, each an array or a list, the lines' faults, and their objects as text."""
    schema = pa.schema((key, kind) for key, kind in types.items() if kind is not None)
    columns, faults = {}, {}
    if is_sound and len(lines) and len(schema):
        data = as_buffer(lines)
        with suppress(pa.ArrowInvalid):
            table = pyarrow.json.read_json(
                data,
                pyarrow.json.ReadOptions(use_threads=False, block_size=len(data) + 1),
                pyarrow.json.ParseOptions(schema, unexpected_field_behavior="ignore"),
            )
            columns = dict(zip(schema.names, table.columns, strict=True))
    if len(columns) < len(types) or not is_sound:
        records = [*map(_record, lines.to_pylist())]
        faults = {n: record.fault for n, record in enumerate(records) if type(record) is Broken}
        records = [record or {} for record in records]
        for key in types.keys() - columns.keys():
            columns[key] = [record.get(key, ABSENT) for record in records]
            if types[key] is not None:
                with suppress(UnicodeError):
                    columns[key] = pa.array([record.get(key) for record in records], types[key])
    texts = lines.view(pa.string())
    if faults:
        texts = pc.if_else(np.isin(np.arange(len(lines)), [*faults]), "{}", texts)
    return [columns[key] for key in types], faults, texts


def _case_twins(keys: list[str], wanted: Iterable[str]) -> list[tuple[str, str]]:
    """Pairs of a wanted key and an unwanted one in another case, which would leave it missing."""
    names = {part for name in wanted for part in (name, name.split(".")[0])}
    folded = {key.casefold(): key for key in keys if key in names}
    others = (key for key in keys if key not in names and key.casefold() in folded)
    return [(folded[other.casefold()], other) for other in others]
