"""Gives waiting links their priorities, by the crawl's strategy."""

from collections.abc import Iterable, Mapping, Sequence

from sqlalchemy import Connection, select

from edusift.crawling import crawls, frontier
from edusift.crawling.crawls import Crawl
from edusift.crawling.link_model import LinkModel
from edusift.crawling.links import Link
from edusift.crawling.schedule import schedule_hosts
from edusift.crawling.worth import Worth, appraise
from edusift.settings import Strategy
from edusift.store import bulk, tables
from edusift.store.jobs import Kind

_FEED_PRIORITY = 0.5
_LEARNT = ("priority", "depth", "strain", "anchor", "parents", "parent_merit", "parent_best")
_HEAD_HOSTS, _HEAD_LINKS = 500, 4000
_YOUNG_PAGES = 1000
_FEWEST_BETWEEN, _MOST_BETWEEN = 8, 10_000


def valued(
    crawl: Crawl, model: LinkModel, links: Iterable[Link], worths: Mapping[str, Worth]
) -> list[Link]:
    """The links with their priorities, less the seeds, whose own put them first."""
    found = [link for link in links if link.depth]
    priorities: Sequence[float]
    if crawl.settings.strategy is Strategy.FOCUSED:
        lifts = model.predict(found, [worths[link.host].mean for link in found])
        priorities = [_FEED_PRIORITY if n.is_feed else x for n, x in zip(found, lifts, strict=True)]
    elif crawl.settings.strategy is Strategy.PARENT:
        priorities = [link.parent_best for link in found]
    else:  # Level by level, and within a level in the order found.
        order = crawl.pages / (crawl.pages + 1e6)
        priorities = [max(link.priority or -1e9, -link.depth - order) for link in found]
    return [link._replace(priority=p) for link, p in zip(found, priorities, strict=True)]


def store_values(db: Connection, links: Iterable[Link]) -> None:
    rows = {link.key: {name: getattr(link, name) for name in _LEARNT} for link in links}
    bulk.change(db, tables.links, rows)


def revalue(db: Connection, crawl: Crawl, model: LinkModel) -> None:
    """Value the head of the frontier afresh each time the model has learnt a good deal more."""
    growth = 1 / 6 if crawl.pages < _YOUNG_PAGES else 1 / 2
    pages_between = min(max(growth * crawl.pages, _FEWEST_BETWEEN), _MOST_BETWEEN)
    is_due = crawl.pages - crawl.revalued_pages >= pages_between and not crawl.has_room_for_all
    if crawl.settings.strategy is not Strategy.FOCUSED or not is_due:
        return
    visits = select(tables.jobs.c.options).where(crawl.has_jobs(Kind.VISIT))
    best = db.scalars(visits.order_by(tables.jobs.c.priority.desc()).limit(_HEAD_HOSTS))
    hosts = [options["host"] for options in best]
    heads = (frontier.best(db, crawl.id, host, _HEAD_LINKS // len(hosts)) for host in hosts)
    links = frontier.load(db, [key for head in heads for _, key in head])
    worths = appraise(db, crawl, hosts)
    store_values(db, valued(crawl, model, links.values(), worths))
    schedule_hosts(db, crawl, hosts, worths)
    crawls.change(db, crawl.id, revalued_pages=crawl.pages)
