"""The limits on input, as docs/files.md states them."""

from cobweb.errors import LimitError

MAX_LINE = 4_000_000  # characters in a line, or in a row that spans lines
MAX_COLUMNS = 10_000
MAX_DOCUMENT = 200_000_000  # characters in a JSON document, which is read whole
MAX_WORKBOOK = 1_000_000_000  # unpacked bytes
MAX_SHEET_TEXT = 500_000_000  # bytes, with shared text counted each time it is used
MAX_CELLS = 50_000_000  # in a sheet
MAX_ROW_GROUP = 4_000_000_000  # unpacked bytes in a Parquet row group
MAX_GZIP_RATIO = 200  # applies past GZIP_ALLOWANCE unpacked bytes
GZIP_ALLOWANCE = 100_000_000


def check_limit(size: int, limit: int, subject: str, unit: str) -> None:
    if size > limit:
        raise LimitError(f"{subject} is past the limit of {limit:,} {unit}")


def check_width(columns: int) -> None:
    check_limit(columns, MAX_COLUMNS, "the table", "columns")
