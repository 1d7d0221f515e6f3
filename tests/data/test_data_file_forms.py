"""However a file was saved, it gives the same data set, or a message that says what is wrong."""

import gzip
import json
import zipfile
from collections.abc import Callable
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from data_files import Rows, column, csv_text, label_names, load_unsplit, read_table, write

from labelcurve.engine.data.columns import read_texts
from labelcurve.engine.data.decoding import read_text
from labelcurve.engine.data.formats import files
from labelcurve.engine.data.inspection import inspect_file
from labelcurve.engine.errors import InputError

HEADER = ["review_id", "text", "labels"]
ROWS = [
    ["r1", "I’m happy, the café crème is “great”", "Taste"],
    ["r1", "Loud; very loud", "Noise;Price"],
    ["r2", "Line one\nline two", "None"],
    ["r3", '=1+1 said "no" <script> [red]', "007"],
    ["r4", "not looked at", ""],
    ["r5", "Costs £5 – it’s too much", "Price"],
    ["r6", "NA", "NA"],
]
TABLE = [HEADER, *ROWS]
OBJECTS = [
    {"review_id": review, "text": text, "labels": labels.split(";") if labels else None}
    for review, text, labels in ROWS
]
BY_COLUMN = {name: [item[name] for item in OBJECTS] for name in HEADER}
BY_INDEX = {name: dict(enumerate(values)) for name, values in BY_COLUMN.items()}


def save_workbook(path: Path, **sheets: Rows) -> Path:
    book = openpyxl.Workbook(write_only=True)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            cells = [openpyxl.cell.WriteOnlyCell(sheet, value) for value in row]
            for cell in cells:
                cell.data_type = "s" if cell.data_type == "f" else cell.data_type
            sheet.append(cells)
    book.save(path)
    return path


def saved(content: str | Rows, encoding: str = "utf-8") -> Callable[[Path], object]:
    return lambda path: write(path, content, encoding)


def zipped(path: Path, **members: str | bytes) -> Path:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def relabelled(show: Callable[[list[str]], str]) -> Callable[[Path], object]:
    return saved([HEADER, *([r, t, show(c.split(";")) if c else ""] for r, t, c in ROWS)])


FORMS: dict[str, Callable[[Path], object]] = {
    **{f"{e}.csv": saved(TABLE, e) for e in ("utf-8", "utf-8-sig", "cp1252", "mac_roman")},
    "unicode.txt": saved(csv_text(TABLE, "\t", "\r\n"), "utf-16"),
    "semicolons.csv": saved(csv_text(TABLE, ";")),
    "crlf.csv": saved(csv_text(TABLE).replace("\n", "\r\n")),
    "cr.csv": saved(csv_text(TABLE).replace("\n", "\r")),
    "title.csv": saved("Reviews, March\n\n" + csv_text(TABLE, ";")),
    "padded.csv": saved([["Export", "", "", ""], *([*row, ""] for row in TABLE), [""] * 4]),
    "gaps.csv": saved([HEADER, [], *ROWS[:3], ["", " ", ""], HEADER, *ROWS[3:]]),
    "header.csv": saved([[" Review ID", "TEXT ", "Labels"], *ROWS]),
    "index.csv": saved([["", *HEADER], *([i, *row] for i, row in enumerate(ROWS))]),
    "spelling.csv": saved([HEADER, ROWS[0], ["R1 ", ROWS[1][1], "Noise ; price. "], *ROWS[2:]]),
    "commas.csv": relabelled(", ".join),
    "bars.csv": relabelled("|".join),
    "python.csv": relabelled(repr),
    "fenced.csv": saved(f"```csv\n{csv_text(TABLE)}```\n"),
    "totals.csv": saved([*TABLE, ["Total", "", "7"]]),
    "units.csv": saved([HEADER, ["(id)", "(free text)", ""], *ROWS]),
    "unnamed.csv": saved([[*HEADER, ""], *([*row, "checked"] for row in ROWS)]),
    "packed.csv.gz": lambda path: path.write_bytes(gzip.compress(csv_text(TABLE).encode())),
    "unpacked.csv.gz": saved(TABLE),
    "mac.zip": lambda path: zipped(path, **{"a.json": json.dumps(OBJECTS), "__MACOSX/._a": "x"}),
    "workbook.csv": lambda path: save_workbook(path, Data=TABLE),
    "json.txt": saved("\n".join(map(json.dumps, OBJECTS))),
    "list.json": saved(json.dumps(OBJECTS, indent=1)),
    "wrapped.json": saved(json.dumps({"count": 7, "data": OBJECTS})),
    "columns.json": saved(json.dumps(BY_COLUMN)),
    "pandas.json": saved(json.dumps(BY_INDEX)),
    "lines.jsonl": saved("\n\n".join(map(json.dumps, OBJECTS)), "utf-8-sig"),
    "table.parquet": lambda path: pq.write_table(pa.Table.from_pylist(OBJECTS), path),
    "book.xlsx": lambda path: save_workbook(path, Notes=[["Hi"]], Data=[["Title"], [], *TABLE]),
}


@pytest.mark.parametrize("keys", [{}, {"text": "text", "labels": "labels"}], ids=["found", "named"])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_data_set(
    form: str, keys: dict[str, str], tmp_path: Path
) -> None:
    FORMS[form](tmp_path / form)
    dataset = load_unsplit(tmp_path / form, group="review_id", **keys)
    assert dataset.classes == ("007", "NA", "Noise", "None", "Price", "Taste")
    assert dataset.multilabel
    assert dataset.pool.to_pydict() == {
        "row": [0, 1, 2, 3, 5, 6],
        "text": [text for _, text, labels in ROWS if labels],
        "labels": [[5], [2, 4], [3], [0], [4], [1]],
        "group": ["r1", "r1", "r2", "r3", "r5", "r6"],
        "position": [0, 1, 0, 0, 0, 0],
    }
    assert column(dataset.unlabelled, "row") == [4]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "empty"),
        ("a.csv", "text,label\n", "no rows"),
        ("a.csv", "text,label\nok,a\n\nnice, really,b\n", "row 4: 3 cells"),
        ("a.csv", 'text,label\nok,a\n"open, and cut,b\nnext,a\n', "row 3.*quote"),
        ("a.csv", "text,Text,label\nx,y,a\n", "more than one column|which column"),
        ("a.csv", "It broke in a week.,bad\nI love it.,good\nAwful,bad\n", "header"),
        ("a.csv", "text,label\n" + "".join(f"t,id{i}\n" for i in range(100)), "which column"),
        ("a.txt", "1 fine\n0 poor\n" * 3, "--format label-first"),
        ("a.csv", "text,label,topic\nx,a,b\n", "which column holds the labels"),
        ("a.csv", "text,label\nx,a\0\n", "line 2: binary"),
        ("a.jsonl", '{"text": "a"}\n{"text": }\n', "line 2"),
        ("a.json", "[1, 2]", "row 1"),
        ("a.json", "[" * 100_000, "JSON"),
        ("a.json", '{"a":' * 60 + "1" + "}" * 59 + ',"b":1}', "nesting"),
        ("a.xlsx", "text,label\n", "workbook"),
        ("a.parquet", "text,label\n", "Parquet"),
        ("a.csv", "text,label\n" + "x" * 1_000_001 + ",a\n", "row 2.*limit"),
        ("a.csv", "text,label" + ",x" * 5_000 + "\na,b\n", "5,000 columns"),
        ("a.csv", "text,label\n" + "".join(f"t,c{i // 2}\n" for i in range(4002)), "2,000 classes"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_files_get_a_message(name: str, content: str, message: str, tmp_path: Path) -> None:
    with pytest.raises(InputError, match=message) as raised:
        load_unsplit(write(tmp_path / name, content))
    assert name in str(raised.value)


def test_a_file_in_an_archive_is_chosen_by_name(tmp_path: Path) -> None:
    path = zipped(tmp_path / "a.zip", **{"in/a.csv": csv_text(TABLE), "in/b.txt": "one\ntwo"})
    with pytest.raises(InputError, match=r"'in/a.csv', 'in/b.txt' with --sheet"):
        inspect_file(path)
    assert inspect_file(path, sheet="b.txt")["rows"] == 2


def test_the_size_limit_is_on_what_is_unpacked(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 1_000)
    content = b"a review\n" * 200
    (tmp_path / "a.gz").write_bytes(gzip.compress(content))
    for path in (tmp_path / "a.gz", zipped(tmp_path / "a.zip", a=content)):
        with pytest.raises(InputError, match="limit of 1,000 bytes, unpacked"):
            inspect_file(path)
    (tmp_path / "a.gz").write_bytes(gzip.compress(b"a review")[:-5])
    with pytest.raises(InputError, match="cannot be read"):
        inspect_file(tmp_path / "a.gz")


def test_a_named_encoding_is_obeyed_or_refused(tmp_path: Path) -> None:
    path = write(tmp_path / "a.txt", "ok\r\nочень хорошо", "cp1251")
    assert read_text(path, "windows-1251") == "ok\nочень хорошо"
    with pytest.raises(InputError, match="line 2: not utf-8"):
        read_text(path, "utf-8")
    with pytest.raises(InputError, match="Did you mean 'mac_roman'"):
        read_text(path, "mac_romn")


def test_short_utf8_with_an_emoji_is_not_taken_for_mac_roman(tmp_path: Path) -> None:
    text = "text,label\nCrisp clear lows and highs. The bass is awesome👌\n,a"
    assert read_text(write(tmp_path / "a.csv", text)) == text


def test_texts_keep_one_row_for_each_record(tmp_path: Path) -> None:
    table = read_texts(write(tmp_path / "a.csv", "id,text\n1,good\n2,\n\n3, bad \n"))
    assert table.to_pydict() == {"row": [0, 1, 2], "text": ["good", "", "bad"]}


@pytest.mark.parametrize("content", ['a, b\n\n"c" d; e\n', 'text\na, b\n"""c"" d; e"\n'])
def test_a_single_column_is_not_cut_at_punctuation(content: str, tmp_path: Path) -> None:
    path = write(tmp_path / "a.txt", content)
    assert column(read_texts(path), "text") == ["a, b", '"c" d; e']


def test_unquoted_tabs_keep_their_quotes(tmp_path: Path) -> None:
    path = write(tmp_path / "a.tsv", 'text\tlabel\n"Wow" I said\ta\n5" heel\tb\n')
    assert read_table(path)["text"].to_pylist() == ['"Wow" I said', '5" heel']


def test_unfamiliar_headers_are_found_under_a_title(tmp_path: Path) -> None:
    rows = [["Nr", "Meinung"], [1, "Sehr gut, gerne wieder"], [2, "Leider viel zu laut"]]
    found = inspect_file(write(tmp_path / "a.csv", "Umfrage\n" + csv_text(rows, ";")))
    assert (found["text_column"], found["rows"], found["header_row"]) == ("Meinung", 2, 2)


def test_two_likely_sheets_need_a_choice(tmp_path: Path) -> None:
    path = save_workbook(tmp_path / "a.xlsx", May=TABLE, June=[["text", "n"], ["x", 3.0]])
    with pytest.raises(InputError, match="'May', 'June'"):
        read_table(path)
    assert read_table(path, sheet="june").to_pydict() == {"text": ["x"], "n": ["3"]}


def test_a_merged_label_belongs_to_each_of_its_rows(tmp_path: Path) -> None:
    book = openpyxl.Workbook()
    for row in [["text", "label"], ["x", "a"], ["y"], ["z", "b"]]:
        book.active.append(row)
    book.active.merge_cells("B2:B3")
    book.save(tmp_path / "a.xlsx")
    assert label_names(load_unsplit(tmp_path / "a.xlsx")) == [["a"], ["a"], ["b"]]


def test_a_far_off_cell_counts_only_if_it_is_filled(tmp_path: Path) -> None:
    book = openpyxl.Workbook()
    for row in [["text", "label"], ["x", "a"], ["y", "b"]]:
        book.active.append(row)
    book.active["XFD1"].font = book.active["A1048576"].font = openpyxl.styles.Font(bold=True)
    book.save(tmp_path / "a.xlsx")
    assert inspect_file(tmp_path / "a.xlsx")["classes"] == {"a": 1, "b": 1}
    book.active["ZZ1048576"] = "far"
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match=r"limit of .* cells"):
        read_table(tmp_path / "a.xlsx")
