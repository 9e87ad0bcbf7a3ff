import unicodedata

import pytest
from edgeasc_export.datasets import load_dataset, loading, text
from hypothesis import example, given, settings
from hypothesis import strategies as st

from edgeasc.errors import EdgeascError

CLEAN = "path,label,group,fold,author\nà/é 1.wav,café,g1,1,Zoë\nà/2.wav,rain,g2,2,Al\n"
EXPECTED = [("é 1.wav", "café", "g1", "1"), ("2.wav", "rain", "g2", "2")]
SAVED = {
    "clean": CLEAN.encode(),
    "Excel UTF-8": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "Excel in Europe": CLEAN.replace(",", ";").replace("\n", "\r\n").encode("cp1252"),
    "Excel Unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "old Mac line ends": CLEAN.replace("\n", "\r").encode(),
    "separator hint": b"sep=;\n" + CLEAN.replace(",", ";").encode(),
    "title and remarks": f"My places, 2025\n,,\n{CLEAN},,,,\nchecked twice\n".encode(),
    "typed with spaces": CLEAN.replace(",", " , ").encode(),
    "capital header": CLEAN.replace("path,label,group,fold", "Path,LABEL,Group,Fold").encode(),
    "other header": CLEAN.replace("path,label", "filename,category").encode(),
    "no header": "à/é 1.wav,café,g1,1\nà/2.wav,rain,g2,2".encode(),
    "backslashes": CLEAN.replace("/", "\\").encode(),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN).encode(),
    "decimal folds": CLEAN.replace(",1,", ",1.0,").replace(",2,", ',"2,00",').encode(),
    "empty columns": CLEAN.replace("\n", ",,\n").encode(),
    "joined twice": (CLEAN + CLEAN).encode(),
    "exponent folds": CLEAN.replace(",1,", ",1.00E+00,").replace(",2,", ",\uff12,").encode(),
    "header in words": CLEAN.replace("path,label,group", "File Name,Scene Label,Group_ID").encode(),
    "title without a header": "Mine\nà/é 1.wav,café,g1,1\nà/2.wav,rain,g2,2\x1a".encode(),
    "total": f"{CLEAN}Total,,,3,\n".encode(),
    "invisible characters": CLEAN.replace("rain", "\u200brain\u00a0").encode(),
}


@pytest.fixture
def load(tmp_path, clip):
    clip(tmp_path / "à" / "é 1.wav")
    clip(tmp_path / "à" / "2.wav")

    def load(content):
        data = content if isinstance(content, bytes) else content.encode()
        (tmp_path / "data.csv").write_bytes(data)
        return load_dataset(tmp_path / "data.csv")

    return load


@pytest.mark.parametrize("form", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(load, form):
    dataset = load(SAVED[form])
    assert [(e.path.name, e.label, e.group, e.fold) for e in dataset] == EXPECTED
    assert dataset.problems == []


@given(st.text(st.characters(categories=["Ll", "Lo"]), min_size=1, max_size=6))
@example("дождь")
def test_utf8_is_never_taken_for_another_encoding(tmp_path, label):
    content = f"path,label\n0.wav,{label}\n1.wav,park"
    (tmp_path / "t.csv").write_bytes(content.encode())
    assert text.read_text(tmp_path / "t.csv") == content + "\n"


def test_other_columns_are_kept(load):
    assert [each.columns["author"] for each in load(CLEAN)] == ["Zoë", "Al"]


def test_without_a_group_each_file_is_one(load):
    dataset = load("path,label,group\nà/é 1.wav,a,\nà/2.wav,a,\n")
    assert len({each.group for each in dataset}) == 2


def test_labels_and_groups_that_differ_in_case_are_one(load):
    dataset = load("path,label,group\nà/é 1.wav,Rain,Porch\nà/2.wav, rain ,porch\n")
    assert {(each.label, each.group) for each in dataset} == {("Rain", "Porch")}
    assert dataset.notes == ["the label 'rain' is read as 'Rain'"]


@pytest.mark.parametrize("other", ["light_rain", "Light rain.", "\uff4cight rain"])
def test_another_spelling_is_no_second_label(load, other):
    assert load(f"path,label\nà/é 1.wav,light rain\nà/2.wav,{other}\n").labels == ["light rain"]


def test_a_missing_file_is_named_and_the_rest_are_kept(load):
    dataset = load(CLEAN + "gone.wav,rain,g3,1\n")
    assert len(dataset) == 2
    assert ["gone.wav does not exist" in line for line in dataset.problems] == [True]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no header row"),
        pytest.param("path,label\nà/2.wav," + "a" * 1_025, "label of over 1024", id="long"),
        (b"path,label\n\x81\x00.wav,a", "not plain text"),
        ("path,place\nà/2.wav,a\n", "no label column"),
        ("path,label\nà/2.wav,#N/A\n", "line 2 has #N/A for its label"),
        ("path,label,fold\nà/2.wav,a,#DIV/0!\n", "line 2 has #DIV/0! for its fold"),
        ("path,label,fold\nà/2.wav,a,NaN\nà/é 1.wav,b,1\n", "no fold for 2.wav"),
        ("path,label\n", "lists no audio"),
        ("path,label\ngone.wav,a\n", "gone.wav does not exist"),
        ("path,label\nà/2.wav,\n", "line 2 has no label"),
        ("path,label\nà/2,b.wav,rain\n", "line 2 has more cells"),
        ('path,label\nà/2.wav,"rain\nà/é 1.wav,wind\n', "line 2: .* quotes"),
        ('path,label\nà/2.wav,"rain\nà/é 1.wav,wind"\n', "line 2 has a line break"),
        ("path,label,label\nà/2.wav,a,b\n", "two columns named label"),
        ("path,label\nà/2.wav,a\nà/2.wav,b\n", "labelled both a and b"),
        ("path,label,fold\nà/2.wav,a,\nà/é 1.wav,b,1\n", "no fold for 2.wav"),
        (b"PK\x03\x04\x14\x00\x06\x00\x08\x00\x00\x00!", "not plain text"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_cause(load, content, cause):
    with pytest.raises(EdgeascError, match=cause):
        load(content)


def test_tables_past_the_limits_are_refused(load, monkeypatch):
    monkeypatch.setattr(loading, "_survey", None)  # No file may be opened first.
    with pytest.raises(EdgeascError, match="over the limit of 64 MiB"):
        load(b"a" * (text.MAX_TEXT_BYTES + 1))
    with pytest.raises(EdgeascError, match="over 250000 rows"):
        load("path,label\n" + "a.wav,a\n" * 250_001)
    with pytest.raises(EdgeascError, match="501 labels, and the limit is 500"):
        load("path,label\n" + "".join(f"{n}.wav,{n}\n" for n in range(501)))


def test_a_table_without_groups_is_told_what_was_assumed(load):
    dataset = load("path,label\nà/é 1.wav,a\nà/2.wav,a\n")
    assert "no group column, so each file is taken to be independent" in dataset.notes[0]


def test_a_site_column_stands_in_for_groups(load, clip, tmp_path):
    clip(tmp_path / "3.wav")
    dataset = load("path,label,Site\nà/é 1.wav,a,pond\nà/2.wav,a,hill\n3.wav,b,pond\n")
    assert [each.group for each in dataset] == ["pond", "hill", "pond"]
    assert dataset.notes == ["data.csv has no group column, so each site is a group"]


PIECES = ["path", "label", "fold", "à/2.wav", "-", "~x", "..", "/", "n" * 300, *',;\t"\n\r\\ 1']


@settings(max_examples=200)
@given(
    st.sampled_from(["", "path,label\n", "label;path;fold\n"]),
    st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=20).map("".join),
    st.binary(max_size=2),
)
def test_any_table_is_read_or_refused(load, header, body, tail):
    try:
        dataset = load((header + body).encode() + tail)
    except EdgeascError as error:
        assert "data.csv" in str(error) or "labelled both" in str(error)
    else:
        assert all(each.path.is_file() and each.label for each in dataset)
