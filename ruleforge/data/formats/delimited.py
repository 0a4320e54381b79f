"""CSV and its kin. Arrow parses a block's plain lines, and `Dialect.row` those that are left."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, groupby, islice
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ruleforge.data import tables
from ruleforge.data.arrow_cells import as_buffer, as_series, bytes_of, holds_any, matching
from ruleforge.data.formats.dialects import SPACE, Dialect, UnclosedQuote, find_separator
from ruleforge.data.formats.folders import blocks_of, partition_keys, parts_of
from ruleforge.data.formats.headers import Header, find_header
from ruleforge.data.formats.remarks import FEWEST_COLUMNS, Remarks
from ruleforge.data.formats.source import Block, Source
from ruleforge.data.pipeline import map_ahead
from ruleforge.data.tables import LONGEST_CELL, Batch, Broken, Field, Row, Table, named_fields, take
from ruleforge.engine.table.encoding import Indexes, Mask
from ruleforge.errors import DataError
from ruleforge.language.spelling import counted, spell_value

# Excel's way to name the separator in the file.
_SEP_LINE = re.compile(r'"?sep=(.)"?\s*', re.I)
_SAMPLE_LINES = 50
_ROW_NAMES = "rownames"


class _Sorted(NamedTuple):
    block: Block
    # The lines that are left to Arrow, and the other rows by the place of their first line.
    plain: Mask
    rows: dict[int, list[Any]]


class _Parsed(NamedTuple):
    columns: list[pa.ChunkedArray]
    lines: Any
    # By the row's place in the block.
    faults: dict[int, str]
    progress: float
    part: int


def read(whole: Source) -> Table:
    """Read a file, or a folder of parts that are all laid out as the largest is."""
    parts = parts_of(whole)
    source = max(parts, key=lambda part: part.path.stat().st_size)
    head = take(source.lines(), _SAMPLE_LINES, len)
    stated = _SEP_LINE.fullmatch(head[0]) if head else None
    separator = source.options.sep or (stated[1] if stated else find_separator(source, head))
    dialect = Dialect(source.name, separator, source.options.quotes)
    header = find_header(source, _first_rows(source, dialect, source.options.skip or bool(stated)))
    headers, notes = header.names, [*source.notes, *header.notes]
    fields, passed_over = named_fields(headers), dict[str, str]()
    if _has_row_names(source, header, separator):
        headers = [_ROW_NAMES, *headers]
        fields = [replace(f, unused=f.column == 0) for f in named_fields(headers)]
        notes.append(
            f"The header of {source.name} is one cell short, as R writes it, so the first column "
            f"is read as {_ROW_NAMES}."
        )
    _check_headers(parts, source, header)
    keys = partition_keys(whole, parts, [field.name for field in fields])
    fields += [Field(key, place) for place, key in enumerate(keys, len(headers))]
    width = len(headers) + len(keys)

    def sorted_blocks() -> Iterator[_Sorted]:
        most = tables.batch_rows(width // 2)  # Twice the usual, as a block is short in bytes.
        for place, blocks in groupby(blocks_of(parts, header.body - 1), attrgetter("part")):
            pieces = (piece for block in blocks for piece in block.split(most))
            yield from _sorted(
                replace(dialect, name=parts[place].name), pieces, len(headers), passed_over
            )

    def batches() -> Iterator[Batch]:
        start = 1
        for part in map_ahead(partial(_parse, dialect, headers), sorted_blocks()):
            if rows := len(part.lines):
                index = pd.RangeIndex(start, start := start + rows)
                own = (pa.repeat(key[part.part].cast("string"), rows) for key in keys.values())
                columns = [as_series(column, index) for column in (*part.columns, *own)]
                faults = {index.start + place: fault for place, fault in part.faults.items()}
                name = parts[part.part].name
                yield Batch(name, index, columns, part.lines, faults, part.progress)
        if start == 1:
            index = pd.RangeIndex(1, 1)
            yield Batch(whole.name, index, [as_series(pa.array([], "string"), index)] * width)

    commas = separator == ";"
    return Table(
        whole.name,
        [*headers, *keys],
        fields,
        batches,
        notes,
        commas_likely=commas,
        passed_over=passed_over,
    )


def _check_headers(parts: list[Source], largest: Source, header: Header) -> None:
    """Refuse a part whose lines above the data are not those of the largest."""

    def above(part: Source) -> list[str]:
        return [line.strip() for line in islice(part.lines(), header.body - 1)]

    for part in parts:
        if part is not largest and above(part) not in ([], above(largest)):
            raise DataError(
                f"{part.name} and {largest.name} start with different lines, so they are not "
                "parts of one table. If they have no header, give --no-header"
            )


def _first_rows(source: Source, dialect: Dialect, after: int) -> Iterator[Row]:
    """The rows that are not blank, from the line below `after`."""
    lines, line = islice(source.lines(), after, None), after + 1
    for text in lines:
        row, count = dialect.row(chain([text], lines), line)
        if _is_row(row):
            yield line, row, sum(map(len, row))
        line += count


def _is_row(cells: list[str]) -> bool:
    # In a table of one column, a quoted empty cell is a row.
    return any(map(str.strip, cells)) or cells == [""] or isinstance(cells, Broken)


def _has_row_names(source: Source, header: Header, separator: str) -> bool:
    """Whether each row starts with a name of its own, for which the header has no cell."""
    rows, width = header.sample, len(header.names) + 1
    if {*map(len, rows)} != {width} or not any(row[-1].strip() for row in rows):
        return False
    names = [row[0] for row in rows]
    # Elsewhere the cell too many may be half of a number, or of a text that lacks its quotes.
    is_sure = separator == "\t" or next(islice(source.lines(), header.body - 1, None))[0] == '"'
    is_sure |= len(names) > 2 and (
        separator == SPACE or names == [str(n + 1) for n in range(len(names))]
    )
    return is_sure and len({*names}) == len(names)


def _sorted(
    dialect: Dialect, blocks: Iterator[Block], width: int, passed_over: dict[str, str]
) -> Iterator[_Sorted]:
    """Parse the rows that are not plain, in order, since one may run on into the next block."""
    held: tuple[Block, UnclosedQuote] | None = None
    empty = first_empty = below_gap = 0
    remarks = Remarks(dialect.name, width)
    for block in blocks:
        if held:
            lines = pa.concat_arrays([held[0].lines, block.lines])
            block, held = block._replace(first=held[0].first, lines=lines), None
        plain, rows, end = _plain_lines(dialect, block.lines, width), {}, 0
        for place in np.flatnonzero(~plain).tolist():
            if place < end:
                continue
            texts = (block.lines[n].as_py().decode() for n in range(place, len(plain)))
            try:
                row, count = dialect.row(texts, block.first + place)
            except UnclosedQuote as error:
                held, plain[place:] = (
                    (Block(block.first + place, block.lines[place:]), error),
                    False,
                )
                break
            plain[place : (end := place + count)] = False
            line = block.first + place
            if _is_row(row) and not (line == below_gap and remarks.take(line, row)):
                rows[place] = row
                continue
            below_gap = line + count
            if len(row) > 1 and not _is_row(row):
                empty, first_empty = empty + 1, first_empty or line
        yield _Sorted(block, plain, rows)
    if held:
        raise held[1]
    passed_over.update({f"remarks in {dialect.name}": note for note in remarks.notes()})
    if empty:
        passed_over[f"empty in {dialect.name}"] = (
            f"Passed over {counted(empty, 'row')} of only separators in {dialect.name}, "
            f"starting with line {first_empty}."
        )


def _plain_lines(dialect: Dialect, lines: pa.Array, width: int) -> Mask:
    """Return the lines that are each one row, which Arrow reads as `Dialect.row` would."""
    if not dialect.separator.isascii() or dialect.separator == "\0":
        return np.zeros(len(lines), bool)
    # Arrow would keep a blank row, and drop a byte order mark.
    blank = rf'\A[\s\pZ\x0b\x1c-\x1f\x85"\x{ord(dialect.separator):02x}]*\z|\A\x{{feff}}'
    if width >= FEWEST_COLUMNS:  # A line of one cell may be a remark.
        mark = rf"\x{ord(dialect.separator):02x}"
        blank += rf'|\A(?:"[^"]*"|[^"{mark}]*)[\s{mark}]*\z'
    plain = ~matching(lines.view(pa.string()), rf"\A(?:{blank})")
    plain &= np.diff(bytes_of(lines)[1]) <= LONGEST_CELL
    if dialect.quotes != "none" and holds_any(lines, '"\\' if dialect.quotes else '"'):
        plain &= matching(lines, dialect.plain_line)
    return plain


def _parse(dialect: Dialect, headers: list[str], part: _Sorted) -> _Parsed:
    """Parse the plain lines, and put the other rows in their places among them."""
    block, rows, places = part.block, part.rows, np.flatnonzero(part.plain)
    lines = block.lines if part.plain.all() else block.lines.take(places)
    table, ragged = _parse_plain(dialect, len(headers), lines)
    for place in places[ragged].tolist():
        rows[place], _ = dialect.row(iter([block.lines[place].as_py().decode()]), 0)
    places, faults = np.delete(places, ragged), {}
    if rows:
        advice = f"; a cell that holds {spell_value(dialect.separator)} needs double quotes, "
        found = tables.fit_rows(
            rows.values(), headers, f"{advice}and --sep gives another separator"
        )
        columns = [pa.array(cells, pa.string()) for cells in zip(*rows.values(), strict=True)]
        order = np.argsort(places := np.concatenate([places, [*rows]]))
        ranks = np.argsort(order)[len(table) :]
        faults = {int(ranks[place]): fault for place, fault in found.items()}
        table = pa.concat_tables([table, pa.table(columns, table.schema.names)]).take(order)
        places = places[order]
    return _Parsed(table.columns, places + block.first, faults, block.progress, block.part)


def _parse_plain(dialect: Dialect, width: int, lines: pa.Array) -> tuple[pa.Table, Indexes]:
    """Return the rows of this width as text, and the places of the other lines."""
    schema = pa.schema((str(place), pa.string()) for place in range(width))
    quote = '"' if dialect.quotes != "none" and holds_any(lines, '"') else ""
    if dialect.separator == SPACE and not quote:
        words = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(lines.view(pa.string())))
        lines = pc.binary_join_element_wise(pc.binary_join(words, SPACE), "", "\n")

    def parsed(lines: pa.Array) -> pa.Table:
        if not len(lines):
            return schema.empty_table()
        return pyarrow.csv.read_csv(
            data := as_buffer(lines),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=len(data) + 1, column_names=schema.names
            ),
            pyarrow.csv.ParseOptions(delimiter=dialect.separator, quote_char=quote or False),
            pyarrow.csv.ConvertOptions(column_types=schema, check_utf8=False),
        )

    try:
        return parsed(lines), np.zeros(0, np.intp)
    except pa.ArrowInvalid:
        bare = pc.replace_substring_regex(lines, '"[^"]*"', "") if quote else lines
        fit = pc.count_substring(bare, dialect.separator).to_numpy() == width - 1
        return parsed(lines.filter(fit)), np.flatnonzero(~fit)
