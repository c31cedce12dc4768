import pytest

from edusift.documents.sources import find_sources
from edusift.documents.storage import shown
from edusift.errors import UsageError


@pytest.fixture(autouse=True)
def tree(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = "a/1.jsonl a/x/2.csv.gz a/.hidden.jsonl a/README.md a/logo.png a/1.rejects.jsonl"
    for name in [*names.split(), "b/1.jsonl", "b/[3].jsonl"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()


@pytest.mark.parametrize(
    ("inputs", "relative"),
    [
        (["a"], ["1.jsonl", "x/2.csv.gz"]),
        (["a/x/2.csv.gz"], ["2.csv.gz"]),
        (["a/**/*.gz"], ["x/2.csv.gz"]),
        (["*/1.jsonl"], ["a/1.jsonl", "b/1.jsonl"]),
        (["b/1.jsonl", "a/1.jsonl"], ["b/1.jsonl", "a/1.jsonl"]),
        (["b/1.jsonl", "./b/"], ["1.jsonl", "[3].jsonl"]),
        (["b/[3].jsonl"], ["[3].jsonl"]),
    ],
)
def test_inputs_expand_to_files_with_relative_paths(inputs, relative):
    assert [source.relative for source in find_sources(inputs)] == relative


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ("c.jsonl", "does not exist"),
        ("a/*.parquet", "has no file"),
        ("a/logo.png", "--input-format"),
        ("nothing://a/b.jsonl", "Cannot use"),
    ],
)
def test_an_input_that_yields_nothing_is_refused(given, cause):
    with pytest.raises(UsageError, match=cause):
        find_sources([given])


def test_a_url_is_shown_without_its_secrets():
    assert shown("https://me:pw@a.example/1.jsonl?sig=abc") == "https://a.example/1.jsonl"
    assert shown("hf://datasets/a/b@main/1.parquet") == "hf://datasets/a/b@main/1.parquet"
