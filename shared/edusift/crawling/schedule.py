"""Keeps one visit job for each host that has waiting links, at the value of its best link."""

from collections.abc import Iterable, Mapping

from sqlalchemy import Connection, delete, func, select

from edusift.crawling import frontier
from edusift.crawling.crawls import Crawl
from edusift.crawling.worth import Worth, appraise
from edusift.store import bulk, jobs, tables
from edusift.store.jobs import Job, Kind
from edusift.store.tables import hosts, links


def visit_key(crawl: int, host: str) -> str:
    return f"visit {crawl} {host}"


def schedule_hosts(
    db: Connection, crawl: Crawl, names: Iterable[str], known: Mapping[str, Worth] | None = None
) -> None:
    """Call this for every host whose links, value or next turn changed. `known` saves a look-up."""
    if not crawl.is_running:
        return
    theirs = (links.c.crawl == crawl.id, links.c.host == hosts.c.name, frontier.IS_WAITING)
    top = select(func.max(links.c.priority)).where(*theirs).scalar_subquery()
    rows = bulk.among(db, select(*hosts.c["name", "next_fetch_at"], top), hosts.c.name, set(names))
    worths = known or appraise(db, crawl, (name for name, _, best in rows if best is not None))
    visits, spent = [], []
    for name, next_fetch_at, best in rows:
        if best is not None and (reason := worths[name].refusal):
            frontier.skip(db, crawl.id, name, reason)
            best = None
        if best is None:
            spent.append(visit_key(crawl.id, name))
            continue
        visits.append(
            Job(
                kind=Kind.VISIT,
                collection=crawl.collection,
                crawl=crawl.id,
                key=visit_key(crawl.id, name),
                options={"host": name},
                priority=worths[name].value + best,
                not_before=next_fetch_at,
            )
        )
    jobs.add(db, visits)
    idle = delete(tables.jobs).where(tables.jobs.c.token.is_(None))
    bulk.among(db, idle, tables.jobs.c.key, spent)


def hosts_with_links(db: Connection, crawl: Crawl) -> list[str]:
    waiting = select(links.c.host).where(links.c.crawl == crawl.id, frontier.IS_WAITING)
    return list(db.scalars(waiting.distinct()))
