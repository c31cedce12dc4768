"""`edusift ingest`."""

import typer

from edusift.errors import FileError
from edusift_producers.cli import options, store_options
from edusift_producers.cli.terminal import print_json, say


def ingest(
    inputs: options.Inputs,
    text_field: options.TextField = "text",
    id_field: options.IdField = "id",
    url_field: options.UrlField = "url",
    title_field: options.TitleField = "title",
    published_field: options.PublishedField = "published",
    input_format: options.InputFormat = None,
    rejects: options.Rejects = None,
    overwrite: options.Overwrite = False,
    model: store_options.CollectionModel = None,
    no_tags: store_options.NoTags = False,
    no_wait: store_options.NoWait = False,
    collection: store_options.Collection = None,
    home: store_options.Home = None,
    as_json: options.Json = False,
) -> None:
    """Store articles, and score and tag them through the queues.

    A row that is stored already is left as it is. An id that comes with new text replaces its row.
    """
    from edusift.documents.reading import Fields, find_sources, read_documents
    from edusift.documents.rejects import RejectsFile
    from edusift.pipeline.ingest import Ingest
    from edusift.pipeline.scoring import open_collection
    from edusift.settings import load_settings
    from edusift.store.jobs import Kind
    from edusift.store.tables import jobs
    from edusift_producers.cli.runs import exit_for, rows
    from edusift_producers.cli.waiting import drain, live_line
    from edusift_producers.supervisor import Supervisor

    settings = load_settings(home=home, collection=collection, model=model)
    sources = find_sources(inputs, input_format)
    fields = Fields(
        text=text_field, id=id_field, url=url_field, title=title_field, published=published_field
    )
    bad = RejectsFile(rejects, overwrite=overwrite)
    kinds = [Kind.SCORE] if no_tags else [Kind.SCORE, Kind.TAG]
    errors = []
    with Supervisor.of(settings, [] if no_wait else [kind.queue for kind in kinds]) as supervisor:
        name = open_collection(supervisor.store, settings.collection, settings.model).name
        run = Ingest(supervisor.store, name, bad.add, tags=not no_tags)
        with bad, live_line() as show:
            for source in sources:
                try:
                    for read in run.add(read_documents(source, fields)):
                        supervisor.tick()
                        show(f"Read {rows(read)}", read, None)
                except FileError as error:
                    errors.append(str(error))
        counts = run.counts
        parts = ", ".join(f"{n:,} {what}" for what, n in counts.items() if what != "read")
        say(f"Read {rows(counts['read'])}: {parts}.")
        ours = (jobs.c.collection == name) & jobs.c.kind.in_(kinds) & jobs.c.crawl.is_(None)
        status = 0 if no_wait else drain(supervisor, ours)
    rejected = bad.location if bad.counts else None
    if as_json:
        print_json({**counts, "rejects": rejected, "errors": errors})
    exit_for(rejected, errors)
    raise typer.Exit(status)
