"""CSV that is safe to open in a spreadsheet."""

import io

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

_FORMULA = r"^[\s]*[=+\-@]|^[\t\r]"
_NUMBER = r"^[+-]?(\d+[.,]?\d*|\.\d+)([eE][+-]?\d+)?$"


def to_csv(table: pa.Table) -> bytes:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    columns = [_as_text(column) for column in table.columns]
    names = _as_text(pa.chunked_array([table.column_names], pa.string())).to_pylist()
    out = io.BytesIO()
    pyarrow.csv.write_csv(pa.table(columns, names=names), out)
    return out.getvalue()


def _as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    kind = column.type
    if pa.types.is_nested(kind):
        column = pa.chunked_array(
            [[None if cell is None else str(cell) for cell in column.to_pylist()]], pa.string()
        )
    elif not (pa.types.is_dictionary(kind) or pa.types.is_string(kind) or pa.types.is_large_string(kind)):
        return column
    text = column.cast(pa.string())
    risky = pc.and_not(pc.match_substring_regex(text, _FORMULA), pc.match_substring_regex(text, _NUMBER))
    return pc.if_else(risky, pc.binary_join_element_wise("'", text, ""), text)
