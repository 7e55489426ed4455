"""Writing delimited text, in the input's own dialect if it has one."""

import codecs
from typing import BinaryIO, Self

import pyarrow as pa
import pyarrow.compute as pc

from cobweb.errors import CobwebError
from cobweb.files.batch import as_text, is_delimited
from cobweb.files.formula_guard import needs_guard
from cobweb.files.sinks import require_same_columns
from cobweb.files.source import Source
from cobweb.support.text import counted

_CONTROLS = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\x{202a}-\x{202e}\x{2066}-\x{2069}]"
_CELLS_AT_ONCE = 10_000_000


class CsvSink:
    """Writes tables, one after another, as one file of delimited text."""

    def __init__(self, file: BinaryIO, source: Source, path: str, guard: bool) -> None:
        self._file = file
        self._source = source
        self._guard = guard
        self._is_stdout = path == "-"
        self._is_same_format = is_delimited(source.read_context.dialect)
        self._separator = self._choose_separator(path)
        self._line_end = "\n" if self._is_stdout else source.form.line_end
        self._names: list[str] = []
        self._encoder: codecs.IncrementalEncoder | None = None
        self._n_guarded = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._n_guarded:
            self._source.notify(
                f"{counted(self._n_guarded, 'cell')} got a leading apostrophe, so that no "
                "spreadsheet runs a formula; cobweb reads past it, and --no-guard leaves it off"
            )

    def __call__(self, table: pa.Table) -> None:
        if not self._names:
            self._names = table.column_names
            self._write_header()
        require_same_columns(self._names, table)
        step = _CELLS_AT_ONCE // table.num_columns
        for start in range(0, len(table), step):
            fields = map(self._escaped, table[start : start + step].columns)
            self._write(pc.binary_join_element_wise(*fields, self._separator).to_pylist())

    def _choose_separator(self, path: str) -> str:
        if path.lower().endswith((".tsv", ".tsv.gz")):
            return "\t"
        # A name that ends in .csv, given a .tsv file, asks for commas.
        converts = self._source.format == "tsv" and not self._is_stdout
        return self._source.read_context.dialect if self._is_same_format and not converts else ","

    def _write_header(self) -> None:
        form = self._source.form
        if form.has_sep_line and self._separator == self._source.read_context.dialect:
            self._write([f"sep={self._separator}"])
        for row in form.headings(self._names, self._is_same_format):
            fields = self._escaped(pa.array(row, pa.string())).to_pylist()
            self._write([self._separator.join(fields)])

    def _escaped(self, cells: pa.Array) -> pa.Array:
        """The cells as they are written: guarded, and quoted where they must be."""
        coded = as_text(cells).fill_null("").dictionary_encode()
        text = coded.dictionary
        if self._is_same_format and pa.types.is_floating(cells.type) and self._has_decimal_comma():
            text = pc.replace_substring(text, ".", ",")
        if self._file.isatty():
            text = pc.replace_substring_regex(text, _CONTROLS, "\ufffd")
        if self._guard:
            is_formula = needs_guard(text)
            if is_formula.true_count:
                self._n_guarded += is_formula.take(coded.indices).true_count
                text = pc.if_else(is_formula, pc.binary_join_element_wise("'", text, ""), text)
        quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
        # A spreadsheet may split on another separator, which would free a formula.
        special = rf'["\r\n\x{ord(self._separator):02x}]|[,;\t]\s*[-+=@]'
        return pc.if_else(pc.match_substring_regex(text, special), quoted, text).take(coded.indices)

    def _has_decimal_comma(self) -> bool:
        """Go by the option, else by the one mark that the columns show, else by the separator."""
        context = self._source.read_context
        if given := context.given["decimal"]:
            return bool(given == ",")
        marks = {notes.conventions.get("decimal") for notes in context.notes.values()} - {None}
        if len(marks) == 1:
            return marks == {","}
        return context.dialect == ";"

    def _write(self, lines: list[str]) -> None:
        text = self._line_end.join([*lines, ""])
        keeps_encoding = self._is_same_format and not self._is_stdout
        encoding = self._source.form.encoding if keeps_encoding else "utf-8"
        # Until there is more than ASCII, the input may not have shown its encoding either.
        if self._encoder is None and (encoding != "utf-8" or not text.isascii()):
            self._encoder = codecs.getincrementalencoder(encoding)()
        try:
            self._file.write(self._encoder.encode(text) if self._encoder else text.encode())
        except UnicodeEncodeError as error:
            raise CobwebError(
                f"the input's encoding, {encoding}, has no {text[error.start]!r}; "
                "save the input as UTF-8, or write .xlsx"
            ) from None
        self._file.flush()
