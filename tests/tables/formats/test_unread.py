import bz2
import gzip
import io
import lzma
import pickle
import sqlite3
import tarfile
import zipfile
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from scipy import io as scientific

from tests.tables.refusals import refused

FRAME = pd.DataFrame({"x": [1, 2], "y": [3, 4]})


def saved(write):
    write(file := io.BytesIO())
    return file.getvalue()


def zipped(name):
    def write(file):
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr(name, "x,y\n1,2\n")

    return saved(write)


def database():
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute("create table t (x)")
        return connection.serialize()


@pytest.mark.parametrize(
    ("data", "kind"),
    [
        (gzip.compress(b"RDX3\nX\n\0\0\0\3"), "an R data file"),
        (gzip.compress(b"X\n\0\0\0\3"), "an R data file"),
        (bz2.compress(b"x,y", 1), "a bzip2 archive"),
        (lzma.compress(b"x,y", preset=0), "an xz archive"),
        (tarfile.TarInfo("x.csv").tobuf(), "a tar archive"),
        (zipped("x.csv"), "a zip archive of 'x.csv'"),
        (zipped("word/document.xml"), "a Word document"),
        (saved(lambda file: np.savez(file, x=[1])), "a NumPy archive"),
        (saved(lambda file: np.save(file, [1])), "a NumPy file"),
        (saved(lambda file: scientific.savemat(file, {"x": [1]})), "a MATLAB file"),
        (b"\x89HDF\r\n\x1a\n\0", "an HDF5 file"),
        (pickle.dumps([1]), "a Python pickle"),
        (database(), "an SQLite database"),
        (FRAME.to_json(), "JSON"),
        (FRAME.to_json(orient="records", indent=2), "JSON"),
        (FRAME.to_json(orient="records", lines=True), "JSON"),
        ("+1 1:0.5 3:2e-3\n-1 2:1\n", "a LIBSVM"),
        ("\ufeff\n<HTML><table>", "a web page"),
        ("^DATABASE = GeoMiame\n", "a GEO SOFT file"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_format_that_is_not_read_is_named(read, data, kind):
    with refused(f"table.csv is {kind}.* does not read"):
        read(data)


def test_feather_is_named(read):
    pytest.importorskip("pyarrow")
    with refused("is a Feather"):
        read(saved(FRAME.to_feather))


@pytest.mark.parametrize(
    "name", ["ORC1", "PAR1", "FEA1", "CDF", "BZh", "RDX", "[Na]", "{a}", "%fat"]
)
def test_a_column_name_is_no_signature(read, name):
    assert list(read(f"{name},y\n1,2\n").X) == [name]
