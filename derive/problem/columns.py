"""A problem's data, with `[columns]` and `missing` applied."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from derive.data.frame import Frame
from derive.data.missing import RawTable, complete_rows
from derive.data.request import Choice, Request
from derive.data.standardize import standardized
from derive.data.table import Column
from derive.notation.names import read_name, spelling
from derive.notation.tree import Name
from derive.problem.formulas import read_cell
from derive.problem.model import Preparation
from derive.problem.scope import declared_name
from derive.problem.source import Source
from derive.problem.spec import ColumnSpec, ProblemSpec

if TYPE_CHECKING:
    from derive.data.sheet import Sheet


class Data:
    """The table of a problem: a file, the inline `[data]`, or a frame that stands in for the file."""

    def __init__(self, spec: ProblemSpec, source: Source, frame: Frame | None) -> None:
        self.spec, self.source = spec, source
        self.in_python = frame is not None or not source.file
        self.choices: dict[Name, Choice] = {}
        for key, entry in spec.columns.items():
            with source.at("columns", key):
                self.choices[declared_name(key)] = _choice(key, entry)
        self.table: Frame | Sheet
        if isinstance(spec.data, str):
            from derive.data.sheet import open_sheet

            self.table = frame or open_sheet(source.folder / spec.data, spec.sheet)
        else:
            self.table = Frame(spec.data or {}, read_cell)

    def headers(self) -> dict[Name, str]:
        """The header of each column that a formula may use."""
        columns = [choice.column for choice in self.choices.values()]
        placed = {self.table.label_at(column) for column in columns if isinstance(column, int)}
        labels = [label for label in self.table.labels() if label not in placed]
        if isinstance(self.spec.data, str):
            headers = {name: label for label in labels if (name := read_name(label))}
        else:
            headers = {declared_name(label): label for label in labels if label not in columns}
        return headers | {name: str(choice.column) for name, choice in self.choices.items()}

    def read(self, wanted: Mapping[Name, tuple[Name, str]]) -> tuple[dict[Name, Column], Preparation]:
        """`wanted` gives a name such as `x_i` its column's name, `x`, and that column's header."""
        choices = {
            name: self.choices.get(column) or Choice(spelling(column), header)
            for name, (column, header) in wanted.items()
        }
        table = self._table(Request(list(choices.values()), self.spec.missing == "drop", self.in_python))
        columns, scalings = dict(zip(choices, table.columns, strict=True)), {}
        for name, choice in choices.items():
            if choice.standardize:
                with self.source.at("columns", choice.symbol):
                    columns[name], scalings[name] = standardized(columns[name], choice.symbol)
        return columns, Preparation(choices, scalings, table.dropped)

    def _table(self, request: Request) -> RawTable:
        if not isinstance(self.table, Frame):
            return self.table.read(request)
        readings = []
        for choice in request.choices:
            with self.source.at("data", str(choice.column)):
                readings.append(self.table.column(choice, request))
        return complete_rows(readings)


def _choice(symbol: str, entry: str | int | ColumnSpec) -> Choice:
    if not isinstance(entry, ColumnSpec):
        return Choice(symbol, entry)
    codes = {label: read_cell(code) for label, code in entry.codes.items()}
    return Choice(symbol, symbol if entry.column is None else entry.column, codes, entry.standardize)
