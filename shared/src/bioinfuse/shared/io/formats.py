"""Detects a file's container format from its content, and names the formats that no reader supports."""

import codecs
import re
from pathlib import Path
from typing import Literal

from bioinfuse.shared.errors import InputError
from bioinfuse.shared.io.files import get_uncompressed_name, open_bytes

HEAD_BYTES = 2**16

type Format = Literal[
    "Parquet", "Arrow", "workbook", "SPSS", "Stata", "SAS", "SAS transport", "ARFF", "JSON", "XML", "text"
]

_SAVE_AS_TEXT = "Save its content as plain text or CSV."
# Signature → (name, how to convert it)
_UNSUPPORTED = {
    rb"%PDF": ("a PDF", "Extract its text first, for example with pdftotext."),
    rb"RD[AXB][23]\n|X\n\x00\x00\x00[\x02\x03]": ("an R data file", "In R, save the table with write.csv()."),
    rb"\x89HDF": ("an HDF5 file", "Save the table as Parquet or CSV, for example with pandas."),
    rb"MATLAB \d": ("a MATLAB file", "In MATLAB, save the table with writetable()."),
    rb"SQLite format 3": ("an SQLite database", "Export the table as CSV."),
    rb"\x80[\x02-\x05]": ("a Python pickle, which can run code", "Save it with to_parquet() or to_csv()."),
    rb"\x93NUMPY": ("a NumPy array", "Save it as CSV with a header."),
    rb"(?s).{257}ustar|7z\xbc\xaf|Rar!\x1a": ("an archive", "Extract it, and give the files to read."),
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a": ("an image", "Give the data that it shows as text or as a table."),
    rb"\{\\rtf": ("an RTF document", _SAVE_AS_TEXT),
    rb"(?i)\s*(<\?xml[^>]*>\s*)?<(!doctype html|html[\s>])": (
        "a web page",
        "Download the data file itself, not the page that shows it.",
    ),
    rb"version https://git-lfs": ("a Git LFS pointer", "Run `git lfs pull` to download the file itself."),
}
_SIGNATURES: dict[bytes, Format] = {
    rb"PAR1[\x00-\x1f]": "Parquet",
    rb"ARROW1\x00|\xff\xff\xff\xff": "Arrow",
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": "workbook",
    rb"\$FL[23]@": "SPSS",
    rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01": "Stata",
    rb"\x00{12}\xc2\xea\x81\x60": "SAS",
    rb"HEADER RECORD\*{7}LIB": "SAS transport",
    rb"(?i)(\s|%[^\n]*+)*+@relation\b": "ARFF",
    rb'\s*(\[\s*)?\{\s*["}]|\s*\[\s*[\[\]]': "JSON",
    rb"\s*<([?!]|[\w.-]+(:[\w.-]+)?(\s+[\w:.-]+\s*=|>\s*<))": "XML",
}
_DOCUMENT_SUFFIXES = {".doc", ".docx", ".odt", ".ppt", ".pptx", ".epub"}


def read_head(path: Path) -> bytes:
    """Return the first bytes of the decompressed file, without a UTF-8 byte-order mark."""
    with open_bytes(path) as stream:
        return stream.read(HEAD_BYTES).removeprefix(codecs.BOM_UTF8)


def detect_format(path: Path) -> Format:
    """Return the container format. Raise `InputError` for an empty file or a known unsupported format."""
    head, suffix = read_head(path), get_uncompressed_name(path).suffix
    if not head.strip() and len(head) < HEAD_BYTES - len(codecs.BOM_UTF8):
        raise InputError(f"{path.name}: the file is empty.")
    for signature, (name, conversion) in _UNSUPPORTED.items():
        if re.match(signature, head):
            raise InputError(f"{path.name}: this is {name}, and is not read. {conversion}")
    detected: Format = next(
        (name for signature, name in _SIGNATURES.items() if re.match(signature, head)), "text"
    )
    if detected == "workbook" and suffix in _DOCUMENT_SUFFIXES:
        raise InputError(f"{path.name}: this is an office document, and is not read. {_SAVE_AS_TEXT}")
    return "JSON" if detected == "text" and suffix in (".json", ".jsonl", ".ndjson") else detected
