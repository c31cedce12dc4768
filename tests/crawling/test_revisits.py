from edusift.crawling.content import Content
from edusift.crawling.links import Link
from edusift.crawling.revisits import settled
from edusift.crawling.visit import Outcome
from edusift.documents.record import Document
from edusift.settings import CrawlSettings


def intervals(texts):
    link, found = Link(1, 1, "a.example", "http://a.example/"), []
    for text in texts:
        outcome = Outcome(link=link, content=Content(document=Document(id=link.url, text=text)))
        link = link._replace(**settled(outcome, CrawlSettings(revisit_s=240), now=0))
        found.append(link.interval_s)
    return found


def test_a_page_is_revisited_as_often_as_it_changes():
    assert intervals("abcdefg") == [240, 120, 60, 30, 15, 10, 10]
    assert intervals("aaab") == [240, 360, 540, 270]
    assert intervals("a" * 50)[-1] == 90 * 240
