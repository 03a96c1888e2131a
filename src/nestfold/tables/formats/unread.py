"""Formats that are not read, and how to get a table out of each."""

import re

from nestfold.errors import NestfoldError

_SAVE = "Save the table as CSV, Excel or Parquet."
_UNPACK = "Unpack it first. Only gzip is read as it is."
_FROM_R = "In R, save the table with write.csv()."
_FROM_PYTHON = "Give its arrays to nestfold.evaluate in Python, or save a table as CSV or Parquet."
# By a pattern for the first bytes. Each takes in enough not to match a column's name.
_NOT_READ = {
    rb"BZh[1-9]1AY&SY": ("a bzip2 archive, as some R data files are", f"{_UNPACK} {_FROM_R}"),
    rb"\xfd7zXZ": ("an xz archive, as some R data files are", f"{_UNPACK} {_FROM_R}"),
    rb"7z\xbc\xaf": ("a 7-Zip archive", _UNPACK),
    rb"\x28\xb5\x2f\xfd": ("a Zstandard archive", _UNPACK),
    rb"Rar!\x1a": ("a RAR archive", _UNPACK),
    rb".{257}ustar {0,2}\0": ("a tar archive", _UNPACK),
    rb"RD[XAB][23]\n|X\n\0\0|A\n[23]\n\d{6}\n": ("an R data file (RData or RDS)", _FROM_R),
    rb"ARROW1\0|FEA1[^\n]*\0": ("a Feather (Arrow) file", _SAVE),
    rb"\xff\xff\xff\xff.{3}\0": ("an Arrow stream", _SAVE),
    rb"MATLAB \d\.\d MAT-file": ("a MATLAB file", "In MATLAB, save the table with writetable()."),
    rb"\x89HDF": ("an HDF5 file (such as .h5, .h5ad or .loom)", _FROM_PYTHON),
    rb"CDF[\x01\x02\x05]": ("a NetCDF file", _FROM_PYTHON),
    rb"\x93NUMPY": ("a NumPy file", _FROM_PYTHON),
    rb"\x80[\x02-\x05]": ("a Python pickle", _FROM_PYTHON),
    rb"%%MatrixMarket": ("a Matrix Market file", _FROM_PYTHON),
    rb"SQLite format 3\0": ("an SQLite database", _SAVE),
    rb".{8}DUCK.\0": ("a DuckDB database", _SAVE),
    rb"\0\x01\0\0Standard (Jet|ACE) DB": ("an Access database", _SAVE),
    rb"ORC[^\t\r\n -~]|ORC\n.{0,8}\0": ("an ORC file", _SAVE),
    rb"Obj\x01": ("an Avro file", _SAVE),
    rb".{8}ENCRYPTEDSAV": ("an encrypted SPSS file", "Save it without a password."),
    rb"\0{12}\xc2\xea\x81\x63": ("a SAS catalogue of formats", "Give the .sas7bdat beside it."),
    rb"\*\*COMPRESSED\*\*": ("a SAS CPORT file", "In SAS, restore it with PROC CIMPORT."),
    rb"\^(DATABASE|SERIES|DATASET) = ": ("a GEO SOFT file", "Download the series matrix instead."),
    rb"[-+.\d]+( \d+:[-+.\deE]+)+ ?\r?\n": ("a LIBSVM (svmlight) file", _FROM_PYTHON),
    rb"FCS\d\.\d {4}": ("a flow cytometry (FCS) file", _SAVE),
    rb"##TITLE ?=": ("a JCAMP-DX spectrum", _SAVE),
    rb"%PDF": ("a PDF file", _SAVE),
    rb"\{\\rtf": ("an RTF document", _SAVE),
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*": ("an image", _SAVE),
    rb"\s*(?i:<!doctype|<html|<\?xml|<table)": ("a web page or XML", _SAVE),
    rb'\s*(\[\s*)?(\{\s*"[^"]*"\s*:|\[\s*\[)': ("JSON", _SAVE),
}


def refuse_unread(data: bytes, name: str) -> None:
    start = data[:1000].removeprefix(b"\xef\xbb\xbf")
    for pattern, (kind, remedy) in _NOT_READ.items():
        if re.match(pattern, start, re.DOTALL):
            raise NestfoldError(f"{name} is {kind}, which nestfold does not read.", remedy)
