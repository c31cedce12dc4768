from html.parser import HTMLParser
from pathlib import Path

import pytest


def scored(score, host="a.example", **fields):
    return {"text": f"{host} {score}", "url": f"http://{host}/", "edu_score": score} | fields


def tags_of(path):
    tags, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(Path(path).read_text(encoding="utf-8"))
    return tags


def test_each_threshold_says_what_the_filter_would_keep(edusift, save):
    rows = [scored(step / 10) for step in range(21)]
    save("a.jsonl", [*rows, scored(None, edu_model="x"), "{bad"])
    (corpus,) = edusift("report a.jsonl --json", status=3).json["corpora"]
    assert [corpus[key] for key in ("read", "scored", "unscored", "rejected")] == [23, 21, 1, 1]
    assert (corpus["mean"], corpus["median"]) == (1, 1)
    assert [row["documents"] for row in corpus["thresholds"]] == list(range(21, 1, -1))
    assert sum(bar["documents"] for bar in corpus["histogram"]) == 21
    assert [band["documents"] for band in corpus["bands"]] == [4, 4, 4, 4, 5]
    for band in corpus["bands"]:
        assert [band["from"] <= s["score"] <= band["to"] for s in band["samples"]] == [True] * 4


def test_one_lucky_page_does_not_beat_many_good_ones(edusift, save):
    rows = [scored(1.6, "www.good.org")] * 50 + [scored(0.3, "junk.com")] * 50
    save("a.jsonl", [*rows, scored(2.0, "lucky.org"), scored(0.0, "unlucky.com")])
    (corpus,) = edusift("report a.jsonl --json").json["corpora"]
    assert [row["domain"] for row in corpus["best_domains"]] == ["good.org", "lucky.org"]
    assert [row["domain"] for row in corpus["worst_domains"]] == ["junk.com", "unlucky.com"]


def test_corpora_stand_side_by_side_and_are_scored_if_need_be(edusift, save, load, pages):
    save("raw.jsonl", pages(30))
    save("empty.jsonl", [])
    edusift("score raw.jsonl -o scored.parquet")
    report = edusift("report raw.jsonl scored.parquet empty.jsonl -o r.html --json").json
    raw, stored, empty = report["corpora"]
    assert raw["histogram"] == stored["histogram"]
    assert (report["range"], len(report["models"]), empty["mean"]) == ([0, 2], 1, None)
    assert [tag for tag, _ in tags_of("r.html")].count("figure") == 3
    (both,) = edusift("report raw.jsonl scored.parquet --together --json").json["corpora"]
    assert both["scored"] == 60


def test_the_page_loads_nothing_and_text_stays_text(edusift, save):
    markup = '"><img src=x><script>alert(1)</script>{{ 7 * 7 }}\ud800'
    rows = [
        scored(1, text=markup, title=markup, edu_model=markup),
        scored(2, url="javascript:go()"),
    ]
    save("a.jsonl", rows)
    edusift("report a.jsonl -o r.html")
    tags = tags_of("r.html")
    assert not {tag for tag, _ in tags} & {"img", "script", "link", "iframe"}
    links = {attributes["href"] for _, attributes in tags if "href" in attributes}
    assert {link for link in links if not link.startswith("#")} == {"http://a.example/"}
    assert "{{ 7 * 7 }}" in Path("r.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [("-o taken.html", 2, "--overwrite"), ("-o r.json", 2, "--json"), ("-o r.html", 1, "cut off")],
)
def test_no_report_is_written_on_a_fault(edusift, save, arguments, status, cause):
    save("taken.html", ["precious"])
    Path("a.jsonl").write_text('{"text": "half a ro')
    assert cause in edusift(f"report a.jsonl {arguments}", status).err
    assert sorted(path.name for path in Path().iterdir()) == ["a.jsonl", "taken.html"]
