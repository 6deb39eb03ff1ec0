import pytest

from bioinfuse.client import Refused
from bioinfuse.client.job_files import expand_paths, read_job_file

CLEAN = "kind: toy\nlabel: Größe β\nwidth: 2\n"


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("job.yaml", CLEAN.encode()),
        ("job.yml", CLEAN.replace("\n", "\r\n").encode("utf-8-sig")),
        ("job.yaml", ("# a note\n\n---\n" + CLEAN).encode("utf-16")),
        ("JOB.JSON", '{\n\t"kind": "toy", "label": "Größe β", "width": 2}'.encode("utf-8-sig")),
    ],
)
def test_ways_of_saving_give_one_job(tmp_path, name, data):
    (tmp_path / name).write_bytes(data)
    assert read_job_file(tmp_path / name) == {"kind": "toy", "label": "Größe β", "width": 2}


def test_words_and_dates_stay_text(tmp_path):
    (tmp_path / "job.yaml").write_text("a: no\nb: 2020-01-02\nc: true\nd: 010\ne: 1:3\nf: 0.5")
    assert read_job_file(tmp_path / "job.yaml") == {
        "a": "no",
        "b": "2020-01-02",
        "c": True,
        "d": "010",
        "e": "1:3",
        "f": 0.5,
    }


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("job.yaml", b"kind: toy\nseed: 1\nseed: 2", 'line 3: "seed" is given twice'),
        ("job.json", b'{"seed": 1, "seed": 2}', '"seed" is given twice'),
        ("job.yaml", b"kind: toy\n\tseed: 1", "line 2.*spaces"),
        ("job.yaml", "label: Größe".encode("cp1252"), "UTF-8"),
        ("job.yaml", b"age,sex\n1,2", "is not a job"),
        ("job.yaml", "kind: toy\nseed:\u00a01".encode(), "line 2: found a non-breaking space"),
        ("job.yaml", b"a: &a [*a]", "aliases.*limit"),
        ("job.yaml", b"", "is not a job"),
    ],
)
def test_bad_job_files_name_the_cause(tmp_path, name, data, message):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(Refused, match=message):
        read_job_file(tmp_path / name)


def test_files_globs_and_directories(tmp_path):
    base = tmp_path / "study [2]"
    (base / "kegg" / "more").mkdir(parents=True)
    for name in ("kegg/b.xml", "kegg/a [1].xml", "kegg/.DS_Store", "kegg/more/c.txt"):
        (base / name).touch()

    def list_names(pattern):
        return [path.name for path in expand_paths(pattern, base)]

    assert list_names("kegg") == ["a [1].xml", "b.xml", "c.txt"]
    assert list_names("kegg/*.xml") == list_names(base / "kegg/a [1].xml") + list_names("kegg/b.xml")
    with pytest.raises(Refused, match="no file matches"):
        list_names("kegg/*.owl")
