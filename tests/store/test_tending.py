import time

from sqlalchemy import select

from edusift.crawling import control, frontier
from edusift.crawling.links import LinkState, link_key
from edusift.crawling.tending import tend
from edusift.documents.record import Document
from edusift.pipeline.scoring import Scored, open_collection
from edusift.settings import CrawlSettings
from edusift.store import documents
from edusift.store.jobs import Job, Kind
from edusift.store.tables import links
from tests.loopback import science, spam


def test_good_pages_are_revisited_sooner_than_poor_ones(store):
    texts = {"http://a.example/good": science(0), "http://a.example/poor": spam(0)}
    open_collection(store, "default", None)
    fetched = {"state": LinkState.FETCHED, "fetched_at": time.time() - 150, "interval_s": 100}
    with store.write() as db:
        crawl = control.start(db, "default", list(texts), CrawlSettings(forever=True))
        batch = [Document(id=url, url=url, text=text) for url, text in texts.items()]
        keys = [saved.key for saved in documents.save(db, "default", batch, "run").values()]
        seeds = frontier.load(db, [link_key(crawl.id, url) for url in texts]).values()
        rows = {link: fetched | {"due_at": 1, "document_id": link.url} for link in seeds}
        frontier.settle(db, crawl.id, rows)
    scored = Scored.of(store, "default", keys)
    with store.write() as db:
        scored.commit(db)
        tend(Job(kind=Kind.TEND, collection="default", crawl=crawl.id))(db)
        states = db.scalars(select(links.c.state).order_by(links.c.url)).all()
    assert states == [LinkState.WAITING, LinkState.FETCHED]
