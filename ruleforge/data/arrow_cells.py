"""Moves a column between pandas, Arrow and Python's values."""

from typing import Any, cast

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ruleforge.engine.table.arrow import is_text
from ruleforge.engine.table.columns import distinct_cells
from ruleforge.engine.table.encoding import Indexes, Mask


def as_series(cells: pa.Array | pa.ChunkedArray, index: pd.Index) -> pd.Series:
    return pd.Series(pd.arrays.ArrowExtensionArray(cells), index, copy=False)


def arrow_of(column: pd.Series) -> pa.Array | None:
    """Return the cells as one array, if Arrow holds them."""
    if not isinstance(array := column.array, pd.arrays.ArrowExtensionArray):
        return None
    cells = cast(Any, array).__arrow_array__()
    if cells.num_chunks == 1:
        return cells.chunk(0)
    is_large = is_text(cells.type) and cells.nbytes >= 2**31  # Too much for a plain array.
    return (cells.cast(pa.large_string()) if is_large else cells).combine_chunks()


def texts_of(column: pd.Series) -> pa.Array | None:
    """Return the cells as one array, if Arrow holds them as text."""
    cells = arrow_of(column)
    return cells if cells is not None and is_text(cells.type) else None


def bytes_of(texts: pa.Array) -> tuple[NDArray[np.uint8], NDArray[Any]]:
    """Return a view of the texts' bytes, and the offsets in it at which they start and end."""
    _, offsets, data = texts.buffers()
    width = np.int64 if texts.type in (pa.large_string(), pa.large_binary()) else np.int32
    if not len(texts):
        return np.zeros(0, np.uint8), np.zeros(1, width)
    ends = np.frombuffer(offsets, width, texts.offset + len(texts) + 1)[texts.offset :]
    view = np.frombuffer(data or b"", np.uint8)[ends[0] : ends[-1]]
    return view, ends - ends[0] if ends[0] else ends


def as_buffer(texts: pa.Array) -> pa.Buffer:
    """Copy the texts' bytes into Arrow's own memory, which its threads free without the GIL."""
    return pa.concat_arrays([texts]).buffers()[2]


def holds_any(texts: pa.Array, characters: str) -> bool:
    """Whether any text has one of these ASCII characters. It is far quicker than a pattern."""
    data = bytes_of(texts)[0].tobytes()
    return any(character in data for character in characters.encode())


def matching(texts: pa.Array, pattern: str) -> Mask:
    """Return the rows in which RE2 finds the pattern."""
    return as_mask(pc.match_substring_regex(texts, pattern))


def as_mask(flags: pa.Array) -> Mask:
    mask: Mask = (flags.fill_null(False) if flags.null_count else flags).to_numpy(False, True)
    return mask


def distinct(column: pd.Series) -> tuple[Indexes, list[Any]]:
    """Factorize a column: return each row's code, and the cells that the codes index."""
    if (texts := arrow_of(column)) is not None and pa.types.is_null(texts.type):
        return np.zeros(len(texts), np.intp), [None]
    if texts is None or not is_text(texts.type):
        return distinct_cells(column)
    codes = texts.dictionary_encode(null_encoding="encode")
    return codes.indices.to_numpy(), codes.dictionary.to_pylist()


def holds_bytes(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.ArrowDtype) and column.dtype.type is bytes


def needs_converting(column: pd.Series) -> bool:
    """Whether bytes or 32-bit floats may be in the column, at any depth."""
    kind = str(column.dtype) if isinstance(column.dtype, pd.ArrowDtype) else ""
    return "float" in kind or "binary" in kind  # Arrow's name for 64 bits is `double`.


def python_cells(column: pd.Series) -> list[Any]:
    """The cells, with a 32-bit float as its shortest decimal, and bytes as their text in UTF-8."""
    if (cells := arrow_of(column)) is None:
        return column.tolist()
    values: list[Any] = cells.to_pylist()
    return [_converted(v, cells.type) for v in values] if needs_converting(column) else values


def _converted(cell: Any, kind: Any) -> Any:
    if isinstance(cell, float):
        return float(str(np.float32(cell))) if kind.bit_width == 32 else cell
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    kind = getattr(kind, "storage_type", kind)
    if isinstance(cell, dict):
        return {inner.name: _converted(cell[inner.name], inner.type) for inner in kind}
    if isinstance(cell, tuple):  # An entry of a map.
        return [_converted(item, inner.type) for item, inner in zip(cell, kind, strict=True)]
    if isinstance(cell, list):
        return [_converted(item, kind.field(0).type) for item in cell]
    return cell
