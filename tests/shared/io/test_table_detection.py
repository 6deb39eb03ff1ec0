"""Files in which a header, a separator or a data row resembles something else."""

import pandas as pd
import pytest

from bioinfuse.shared.errors import InputError
from bioinfuse.shared.io.edges import open_edges, select_complete_edges
from bioinfuse.shared.io.tables import delimited, read_table


@pytest.fixture
def write_file(tmp_path):
    def write(text, name="t.csv"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


def get_rows(table):
    return list(zip(*map(table.get_strings, range(len(table.header))), strict=True))


def read_pairs(path):
    batch = select_complete_edges(next(iter(open_edges(path))))
    return list(zip(batch.get_strings("source"), batch.get_strings("target"), strict=True))


@pytest.mark.parametrize(
    ("text", "header", "first_row", "row_count"),
    [
        ('"age" "note"\n"1" 63 "a, b"\n"2" 41 "c, d"\n', ["", "age", "note"], ("1", "63", "a, b"), 2),
        ('"id" "note"\n"a" "5\\" tall"\n"b" "c"\n', ["id", "note"], ("a", '5" tall'), 2),
        (",term\n0,fever\n1,cough\n", ["", "term"], ("0", "fever"), 2),
        ("chief complaint\nchest pain\nback pain\n", ["chief complaint"], ("chest pain",), 2),
        ("#id,sex\nP1,M\nP2,F\nP3,F\n", ["id", "sex"], ("P1", "M"), 3),
        ("Table 1, baseline\nid,age\n1,50\n2,40\n3,44\n", ["id", "age"], ("1", "50"), 3),
        ("Exported,today,by us\n\nid,age,y\n1,50,1\n2,40,0\n", ["id", "age", "y"], ("1", "50", "1"), 2),
        ("crp,ratio\nnegative,Inf\n3,4\n5,6\n", ["crp", "ratio"], ("negative", "Inf"), 3),
        ("id,a,b\nP1,clotted,lost\nP2,3,4\nP3,5,6\n", ["id", "a", "b"], ("P1", "clotted", "lost"), 3),
        ("state,age\nNY,50\nCA,40\nSD,33\n", ["state", "age"], ("NY", "50"), 3),
        ("state,age\nNY,50\nCA,41\nMean,45.5\n", ["state", "age"], ("NY", "50"), 2),
        ("term,y\nfever,1\ncough,0\nchest pain,\n", ["term", "y"], ("fever", "1"), 3),
    ],
)
def test_header_and_rows_are_found(write_file, text, header, first_row, row_count):
    table = read_table(write_file(text))
    assert (table.header, get_rows(table)[0], len(table)) == (header, first_row, row_count)


def test_row_of_categories_is_not_a_header(write_file):
    with pytest.raises(InputError, match="where a header was expected"):
        read_table(write_file("P1,M,yes,50\nP2,F,no,40\nP3,M,yes,44\n"))


@pytest.mark.parametrize(
    "first_lines", ["question,A,B,answer\nWhich drug?,aspirin,heparin,B", "% of water?,10,20,B"]
)
def test_first_question_is_neither_labels_nor_a_comment(write_file, first_lines):
    names, text = ["question", "A", "B", "answer"], f"{first_lines}\nHow many?,1,2,A\nDose?,5,6,A\n"
    assert len(read_table(write_file(text), known=names, headerless=lambda _: names)) == 3


@pytest.mark.parametrize("block_size", range(170, 190, 4))
def test_footer_is_dropped_at_any_block_boundary(write_file, monkeypatch, block_size):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", block_size)
    table = read_table(write_file("id,y\n" + "123,1\n" * 30 + "Total,30\nSource: our study\n"))
    assert table.row_numbers.tolist() == list(range(2, 32))


@pytest.mark.parametrize("separator", ['"', "§"])
def test_unusable_declared_separator_is_a_title(write_file, separator):
    text = f'"sep={separator.replace('"', '""')}"\na,b\n1,2\n3,4\n'
    assert read_table(write_file(text)).header == ["a", "b"]


@pytest.mark.parametrize("index", [0, 2])
def test_options_that_are_letters_are_not_a_header(write_file, index):
    names, lines = ["question", "A", "B", "C", "D", "answer"], ["Why?,w,x,y,z,A"] * 4
    lines[index] = "Which blood group?,A,B,AB,O,C"
    assert len(read_table(write_file("\n".join(lines)), known=names, headerless=names)) == 4


@pytest.mark.parametrize(("name", "writer"), [("t.csv", "to_csv"), ("t.xlsx", "to_excel")])
def test_index_name_below_column_levels_is_not_a_row(tmp_path, name, writer):
    columns = pd.MultiIndex.from_tuples([("lab", "crp"), ("lab", "ldl"), ("outcome", "y")])
    frame = pd.DataFrame([[1, 2, 0], [3, 4, 1]], pd.Index(["P1", "P2"], name="id"), columns)
    getattr(frame, writer)(tmp_path / name)
    table = read_table(tmp_path / name)
    assert (table.header[0], get_rows(table)) == ("id", [("P1", "1", "2", "0"), ("P2", "3", "4", "1")])


def test_json_with_identifiers_as_index_is_not_transposed(write_file):
    text = pd.DataFrame({"age": [63, 41], "y": [1, 0]}, ["P1", "P2"]).to_json()
    assert read_table(write_file(text, "t.json")).header == ["age", "y"]


@pytest.mark.parametrize(
    ("text", "first_pair"),
    [
        ("0,1\nTP53,MDM2\nEGFR,GRB2\n", ("TP53", "MDM2")),
        (",0,1\n0,0,1\n1,0,2\n", ("0", "1")),
        ("X1,X2\nTP53,MDM2\nEGFR,GRB2\n", ("TP53", "MDM2")),
        ("A,B\nC,D\n", ("A", "B")),
        ("lncRNA,mRNA\nH19,MDM2\nXIST,GRB2\n", ("H19", "MDM2")),
        ("Kit,Kitl\nTrp53,Mdm2\nAkt1,Gsk3b\n", ("Kit", "Kitl")),
        ("Crohn disease,bowel disease\nasthma,lung disease\n", ("Crohn disease", "bowel disease")),
        ("TP53,MDM2,inhibits\nEGFR,GRB2,binds\n", ("TP53", "MDM2")),
        ("target_gene,source_gene\nMDM2,TP53\n", ("TP53", "MDM2")),
        ("arm,in,body\neye,in,face\nnose,in,face\nhead,interaction,tail\n", ("arm", "body")),
    ],
)
def test_first_edge_is_found(write_file, text, first_pair):
    assert read_pairs(write_file(text))[0] == first_pair


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        ("0,TP53,MDM2\n1,EGFR,GRB2\n2,GRB2,SOS1\n", "t.csv", "row number"),
        ("gene,pvalue\nTP53,0.01\nMDM2,0.2\n", "t.csv", "cannot tell which"),
        ("A B C\nB C D\n", "t.adjlist", "adjacency lists"),
        ('{"directed": false, "nodes": [], "edges": []}', "t.json", "NetworkX's JSON"),
    ],
)
def test_ambiguous_edge_list_is_refused(write_file, text, name, message):
    with pytest.raises(InputError, match=message):
        read_pairs(write_file(text, name))
