"""Stores fetched pages, one copy of each, and withdraws those that their sites take back."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, select

from edusift.crawling import crawls, frontier
from edusift.crawling.crawls import Crawl
from edusift.crawling.links import link_key
from edusift.crawling.policy import Policy
from edusift.crawling.reasons import GONE, REFUSALS, Reason
from edusift.crawling.visit import Outcome
from edusift.documents.urls import host_of
from edusift.store import documents, tables


@dataclass(frozen=True, slots=True)
class Kept:
    """By link key: the document that a link gave, or why its page is only a copy."""

    documents: dict[int, int]
    copies: dict[int, Reason]


def save_pages(db: Connection, crawl: Crawl, outcomes: Sequence[Outcome]) -> Kept:
    """A page goes under its canonical URL, whose own text outranks that of a variant."""
    pages = [
        (outcome.link, outcome.content.document, outcome.content.fingerprints)
        for outcome in outcomes
        if outcome.content and outcome.content.document
    ]
    owners = documents.owners(db, crawl.collection, (p for *_, prints in pages for p in prints))
    stored = documents.find(db, crawl.collection, {document.id for _, document, _ in pages})
    held = _held_documents(db, crawl, outcomes)
    batch, link_keys, prints_by_id, copies = [], {}, {}, {}
    for link, document, prints in sorted(pages, key=lambda page: page[1].id != page[0].url):
        name = document.id
        if name in link_keys or (name in stored and name not in (link.url, held.get(link.key))):
            copies[link.key] = Reason.NOT_CANONICAL
        elif name not in stored and not owners.keys().isdisjoint(prints):
            copies[link.key] = Reason.DUPLICATE
        else:
            batch.append(document)
            link_keys[name], prints_by_id[name] = link.key, prints
            owners |= dict.fromkeys(prints, name)
    run = f"crawl {crawl.id}"
    saved = documents.save(db, crawl.collection, batch, run, prints_by_id)
    crawls.count(db, crawl.id, pages=sum(n not in stored or stored[n].run != run for n in saved))
    return Kept({link_keys[name]: own.key for name, own in saved.items()}, copies)


def withdraw_pages(
    db: Connection, crawl: Crawl, outcomes: Sequence[Outcome], new_policies: Sequence[Policy]
) -> None:
    """A changed policy applies at once to every stored page, not only to those fetched again."""
    held = _held_documents(db, crawl, outcomes)
    reasons: dict[str, str | None] = {}
    for outcome in outcomes:
        link, reason = outcome.link, outcome.reason
        if reason in REFUSALS:
            reasons[held.get(link.key, link.url)] = reason
        elif link.key in held and (reason in GONE or not (reason or outcome.content)):
            reasons[held[link.key]] = reason  # None, for a page that is as it was, restores it.
    stored = tables.documents.c
    for policy in new_policies:
        theirs = select(stored.id).where(stored.host == host_of(policy.origin))
        for url in db.scalars(theirs):
            if url.startswith(policy.origin) and (reason := policy.refusal(url, crawl.settings)):
                reasons[url] = reason
    documents.withdraw(db, crawl.collection, reasons)


def _held_documents(db: Connection, crawl: Crawl, outcomes: Sequence[Outcome]) -> dict[int, str]:
    """By link key, the page that each link speaks for: a variant only until the canonical does."""
    named = [(o.link, name) for o in outcomes if (name := o.link.document_id)]
    canonicals = frontier.load(db, {link_key(crawl.id, n) for link, n in named if n != link.url})
    taken = {link.url for link in canonicals.values() if link.document_id == link.url}
    return {link.key: name for link, name in named if name == link.url or name not in taken}
