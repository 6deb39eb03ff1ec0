import csv
import gzip
import json
import zipfile
from datetime import timedelta

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st

from bioinfuse.shared.contracts.read_summary import collect_reads
from bioinfuse.shared.errors import InputError
from bioinfuse.shared.io.tables import Role, delimited, open_table, read_table

HEADER = ["age", "sex", "β level"]
COLUMNS = [["63", "41"], ["male", "female"], ["2.5", ""]]
CLEAN = "age,sex,β level\n63,male,2.5\n41,female,\n"


def read_text_table(tmp_path, text, name="t.csv", **options):
    (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_table(tmp_path / name, **options)


def get_cells(table):
    return [table.get_strings(index) for index in range(len(table.header))]


def write_workbook(path, **sheets):
    workbook = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    workbook.save(path)
    return workbook


@pytest.mark.parametrize("known", [[], ["sex"], HEADER])
@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\n\n,,\n"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("2.5\n", "2.5,\n").replace("female,", "female,,"),
        "Heart study\n\n" + CLEAN,
        "Heart study, March,\n" + CLEAN,
        "# exported, by, hand\n" + CLEAN,
        "#" + CLEAN,
        CLEAN + "Total,,2.5\n",
        CLEAN + "\nSource: the ward's records\n",
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("41", "age,sex,β level\n41"),
        'age sex "β level"\n63  male 2.5\n41 female ""\n',
    ],
)
def test_dialects_give_the_clean_table(tmp_path, text, known):
    table = read_text_table(tmp_path, text, known=known)
    assert (table.header, get_cells(table)) == (HEADER, COLUMNS)


def test_every_format_gives_the_same_cells(tmp_path):
    rows = [[63, "male", 2.5], [41, "female", None]]
    write_workbook(tmp_path / "t.xlsx", data=[["A title"], [], HEADER, *rows])
    frame = pd.DataFrame(rows, columns=HEADER)
    frame.to_parquet(tmp_path / "t.parquet")
    frame.to_feather(tmp_path / "t.feather")
    for orient in ("records", "columns", "split"):
        frame.to_json(tmp_path / f"{orient}.json", orient=orient)
    frame.to_json(tmp_path / "t.jsonl", orient="records", lines=True)
    (tmp_path / "lists.json").write_text(json.dumps(frame.to_dict("list")))
    (tmp_path / "wrapped.json").write_text(json.dumps({"version": 1, "data": frame.to_dict("records")}))
    for suffix in ("gz", "bz2", "xz", "zip"):
        frame.to_csv(tmp_path / f"t.csv.{suffix}", index=False)
    (tmp_path / "misnamed.xls").write_bytes(gzip.compress(CLEAN.encode()))
    (tmp_path / "t.arff").write_text(
        "% note\n@RELATION r\n@attribute age numeric\n@attribute sex {male,female}\n"
        "@ATTRIBUTE 'β level' real\n@data\n63,'male',\t2.5\n41,female,?\n",
        encoding="utf-8",
    )
    for path in tmp_path.iterdir():
        table = read_table(path)
        assert (table.header, get_cells(table)) == (HEADER, COLUMNS), path.name


@pytest.mark.parametrize("suffix", ["sav", "dta", "xport"])
def test_statistics_packages(tmp_path, suffix):
    frame = pd.DataFrame({"age": [63.0, 99.0], "sex": [1, 2]})
    labels = {"variable_value_labels": {"sex": {1: "male", 2: "female"}, "age": {99: "Unknown"}}}
    write = getattr(pyreadstat, f"write_{suffix}")
    write(
        frame, tmp_path / "t", column_labels=["Age in years", "Sex"], **({} if suffix == "xport" else labels)
    )
    table = read_table(tmp_path / "t")
    assert table.labels["age"] == "Age in years"
    assert get_cells(table) == (
        [["63", "99"], ["1", "2"]] if suffix == "xport" else [["63", ""], ["male", "female"]]
    )


def test_lists_and_durations_keep_their_types(tmp_path):
    pq.write_table(pa.table({"codes": [["a", "b"]], "stay": [timedelta(hours=36)]}), tmp_path / "t.parquet")
    table = read_table(tmp_path / "t.parquet")
    assert (table.get_column(0).to_pylist(), table.get_numbers(1).tolist()) == ([["a", "b"]], [1.5])


CELLS = st.text('ab1 ,;\t|"\nβ', min_size=1, max_size=6).filter(lambda text: text == text.strip())


@given(
    rows=st.lists(st.tuples(st.integers(0, 999).map("{:03}".format), CELLS, CELLS).map(list), min_size=1),
    separator=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    terminator=st.sampled_from(["\n", "\r\n"]),
    preamble=st.sampled_from([[], [["A title"], []]]),
    block_size=st.sampled_from([8, 64, 2**20]),
)
@example(
    rows=[["001", 'a\t"b', "a"]],
    separator="\t",
    quoting=csv.QUOTE_MINIMAL,
    terminator="\n",
    preamble=[],
    block_size=8,
)
@settings(max_examples=300)
def test_a_written_table_is_read_back(
    tmp_path, monkeypatch, rows, separator, quoting, terminator, preamble, block_size
):
    # A cell whose later lines are whole rows cannot be told from a stray quotation mark.
    later_lines = [line for row in rows for line in separator.join(row).split("\n")[1:]]
    assume(all(line.count(separator) != len(HEADER) - 1 for line in later_lines))
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", block_size)
    with (tmp_path / "t.csv").open("w", newline="", encoding="utf-8-sig") as stream:
        writer = csv.writer(stream, delimiter=separator, quoting=quoting, lineterminator=terminator)
        writer.writerows([*preamble, HEADER, *rows])
    table = read_table(tmp_path / "t.csv", known=HEADER)
    assert [list(row) for row in zip(*get_cells(table), strict=True)] == rows
    assert table.row_numbers.tolist() == list(range(len(preamble) + 2, len(preamble) + 2 + len(rows)))


@given(
    rows=st.lists(
        st.tuples(st.integers(-999, 999), st.sampled_from(["a", "b c", "é"]), st.floats(-1e6, 1e6)),
        min_size=1,
        max_size=5,
    ),
    suffix=st.sampled_from(["csv", "parquet", "xlsx", "json"]),
)
def test_typed_values_are_read_back(tmp_path, rows, suffix):
    frame, path = pd.DataFrame(rows, columns=HEADER), tmp_path / f"t.{suffix}"
    options = {"orient": "records"} if suffix == "json" else {"index": False}
    getattr(frame, f"to_{suffix}".replace("xlsx", "excel"))(path, **options)
    table = read_table(path)
    assert (table.get_numbers(0).tolist(), table.get_strings(1)) == (
        frame["age"].tolist(),
        frame["sex"].tolist(),
    )
    assert table.get_numbers(2) == pytest.approx(frame["β level"].to_numpy(), abs=1e-9)


def test_a_headerless_file_keeps_its_first_row(tmp_path):
    table = read_text_table(tmp_path, "Title\n63,1,\n41,0,3\n", headerless=HEADER)
    assert (table.get_strings(0), table.row_numbers.tolist()) == (["63", "41"], [2, 3])


def test_r_row_names_do_not_shift_the_columns(tmp_path):
    table = read_text_table(tmp_path, '"age" "sex"\n"1" 63 "male"\n"2" 41 "female"\n')
    assert (table.header, table.get_strings(table.find("age"))) == (["", "age", "sex"], ["63", "41"])


BODY = "1,63,120,80\n2,41,130,85\n3,50,140,90\n"


@pytest.mark.parametrize("known", [[], ["id", "age"]])
@pytest.mark.parametrize(
    ("head", "header", "labels"),
    [
        (
            "id,age,sbp,dbp\nRecord,Age in years,Systolic,Diastolic\n",
            "id age sbp dbp",
            {"age": "Age in years"},
        ),
        ("id,age,sbp,dbp\n,years,mmHg,mmHg\n", "id age sbp dbp", {"age": "years"}),
        ("id,age,sbp,dbp\n-,-,10^9/L,%\n", "id age sbp dbp", {"dbp": "%"}),
        ("id,age,sbp,dbp\n-,,-,-\n", "id age sbp dbp", {}),
        ("id,age,BP,\n,,high,low\n", "id age BPhigh BPlow", {}),
        ("#Id,Age,Sys,Dia\n#A,B,C,D\n#S,N,N,N\n#1,1,1,1\nid,age,sbp,dbp\n", "id age sbp dbp", {"age": "Age"}),
        (",,Pressure,\nid,age,sbp,dbp\n", "id age sbp dbp", {}),
        ("Study:,Heart\nDate:,2020-01-01\n\nid,age,sbp,dbp\n", "id age sbp dbp", {}),
    ],
)
def test_label_rows_are_not_data(tmp_path, head, header, labels, known):
    table = read_text_table(tmp_path, head + BODY, known=known)
    assert ([name.replace(" ", "") for name in table.header], len(table)) == (header.split(), 3)
    assert labels.items() <= table.labels.items()


def test_a_first_patient_with_unknown_values_is_data(tmp_path):
    assert len(read_text_table(tmp_path, "id,age,sbp,dbp\nP0,unknown,not done,<5\n" + BODY)) == 4


@pytest.mark.parametrize("block_size", [8, 2**20])
def test_unpaired_quotes_in_tab_separated_text_stay_text(tmp_path, monkeypatch, block_size):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", block_size)
    cells = ['"We found', 'a 5" wound', 'and said so."', '"Dominant" alleles', '"unclosed', "last"]
    text = "id\tnote\n" + "".join(f"{number}\t{cell}\n" for number, cell in enumerate(cells))
    assert read_text_table(tmp_path, text).get_strings(1) == cells


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("t.csv", "", "is empty"),
        ("t.csv", "age,sex\n", "no rows"),
        ("t.csv", "1,2\n3,4\n", "row 1: found 2 values where a header was expected"),
        ("t.csv", CLEAN + "50,male,2,5\n", "row 4: found 4 cell"),
        ("t.csv", CLEAN + "50,male\n41,male,1\n", "row 4: found 2 cell"),
        ("t.csv", CLEAN + '50,male,"2\n' + "41,male,1\n" * 5, "row 4: .*quotation mark"),
        (
            "t.csv",
            CLEAN + "41,male,1\n" * 300 + '50,male,"2\n41,male,1\n41,male,1"\n',
            "row 304: .*quotation mark",
        ),
        ("t.xlsx", b"PK\x03\x04 cut off", "damaged or cut off"),
        ("t.parquet", b"PAR1\x15 cut off", "not a readable Parquet"),
        ("t.arff", "@relation r\n", "no @data"),
        ("t.json", "[1]", "one object for each row"),
        ("t.rds", gzip.compress(b"X\n\x00\x00\x00\x03"), r"R data file.*write\.csv"),
        ("t.csv", "<!DOCTYPE html><html>", "web page"),
        ("t.pdf", "%PDF-1.7", "PDF"),
    ],
)
def test_bad_files_are_refused_with_the_cause(tmp_path, name, text, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read_text_table(tmp_path, text, name)


def test_a_zip_of_several_files_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        for name in ("a.csv", "b.csv", "__MACOSX/._a.csv"):
            archive.writestr(name, CLEAN)
    with pytest.raises(InputError, match=r"holds 2 files \(a.csv, b.csv\)"):
        read_table(tmp_path / "t.zip")


def test_a_category_called_average_is_not_a_total(tmp_path):
    text = "diet,age\naverage,50\npoor,60\nAverage,70\n"
    assert read_text_table(tmp_path, text + "Total,180\n").get_strings(1) == ["50", "60", "70"]
    assert read_text_table(tmp_path, "diet,age\naverage,50\n").get_strings(1) == ["50"]


def test_the_sheet_with_the_known_column_is_read(tmp_path):
    codebook = [["variable", "meaning"], ["sex", "at birth"], ["age", "in years"]]
    write_workbook(tmp_path / "t.xlsx", codebook=codebook, data=[HEADER, [63, "male", 2.5]])
    assert read_table(tmp_path / "t.xlsx", known=["sex"]).header == HEADER
    with pytest.raises(InputError, match='"codebook", "data" all hold tables'):
        read_table(tmp_path / "t.xlsx")


def test_numbers_as_the_sheet_displays_them(tmp_path):
    workbook = write_workbook(tmp_path / "t.xlsx", data=[["a", "b"], [0.55, 1.015]])
    workbook["data"]["A2"].number_format = "0.0%"
    workbook.save(tmp_path / "t.xlsx")
    assert get_cells(read_table(tmp_path / "t.xlsx", as_displayed=True)) == [["55.0%"], ["1.015"]]


def test_a_stray_distant_cell_is_named(tmp_path):
    workbook = write_workbook(tmp_path / "t.xlsx", data=[HEADER, [63, "male", 2.5]])
    workbook["data"]["ZZ900000"] = "x"
    workbook.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match="ZZ900000"):
        read_table(tmp_path / "t.xlsx")


def test_roles_are_assigned_by_name_and_reported(tmp_path):
    (tmp_path / "t.csv").write_text("A title\n" + CLEAN + ",,\n")
    roles = {"gender": Role(["gender", "SEX"], required=True), "level": Role(["age"], column="β level")}
    with collect_reads() as reads:
        stream = open_table(tmp_path / "t.csv", roles)
        stream.report(sum(map(len, stream)))
    assert (reads[0].rows, reads[0].columns) == (2, ["sex (gender)", "β level (level)"])
    assert reads[0].skipped == {"title or comment": 1, "empty": 1}
    with pytest.raises(InputError, match=r'no text column among "age", "sex".*`columns.text`'):
        open_table(tmp_path / "t.csv", {"text": Role(["abstract"], required=True, job_field="columns.text")})
