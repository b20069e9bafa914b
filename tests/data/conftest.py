import io
import zipfile
from xml.sax.saxutils import escape

import pytest

from derive.data.request import Choice, Request
from derive.data.sheet import open_sheet

MAIN = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def cell_xml(value):
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, str):
        return f'<c t="inlineStr"><is><t>{escape(value)}</t></is></c>'
    return "<c/>" if value is None else f"<c><v>{value!r}</v></c>"


def sheet_xml(rows):
    body = rows if isinstance(rows, str) else "".join(f"<row>{''.join(map(cell_xml, r))}</row>" for r in rows)
    return f"<worksheet {MAIN}><sheetData>{body}</sheetData></worksheet>"


def pack_workbook(sheets, parts=None, hidden=()):
    """An xlsx file. A sheet is rows of values, where bytes are raw XML, or else the XML of its rows."""
    states = dict.fromkeys(hidden, "hidden")
    listed = "".join(
        f'<sheet name="{name}" sheetId="{i}" r:id="r{i}" state="{states.get(name, "visible")}"/>'
        for i, name in enumerate(sheets, 1)
    )
    links = "".join(
        f'<Relationship Id="r{i}" Type="{RELATIONS}/worksheet" Target="worksheets/sheet{i}.xml"/>'
        for i in range(1, len(sheets) + 1)
    )
    root = f'<Relationship Id="r" Type="{RELATIONS}/officeDocument" Target="xl/workbook.xml"/>'
    dates = '<cellXfs><xf numFmtId="0"/><xf numFmtId="14"/></cellXfs>'
    files = {
        "_rels/.rels": f"<Relationships>{root}</Relationships>",
        "xl/workbook.xml": f'<workbook {MAIN} xmlns:r="{RELATIONS}"><sheets>{listed}</sheets></workbook>',
        "xl/_rels/workbook.xml.rels": f"<Relationships>{links}</Relationships>",
        "xl/styles.xml": f"<styleSheet {MAIN}>{dates}</styleSheet>",
        **{f"xl/worksheets/sheet{i}.xml": sheet_xml(rows) for i, rows in enumerate(sheets.values(), 1)},
    }
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in (files | (parts or {})).items():
            archive.writestr(name, content)
    return packed.getvalue()


@pytest.fixture
def workbook():
    return pack_workbook


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "table.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def columns_of(saved):
    def read_columns(content, wanted=("x", "y"), sheet=None):
        request = Request([Choice(str(column), column) for column in wanted])
        return open_sheet(saved(content), sheet).read(request).columns

    return read_columns


@pytest.fixture
def read(columns_of):
    return lambda *args, **options: [column.fractions() for column in columns_of(*args, **options)]
