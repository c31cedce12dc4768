"""The first tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

ROW_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "edusift_collection",
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("model", sa.String()),
        sa.Column("scorer", sa.String(), nullable=False),
        sa.Column("top_score", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("name", name="edusift_collection_pk"),
    )
    op.create_table(
        "edusift_crawl",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("collection", sa.String(), nullable=False),
        sa.Column("key", sa.String(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("state", sa.String(), nullable=False),
        sa.Column("note", sa.String()),
        sa.Column("pages", sa.BigInteger(), nullable=False),
        sa.Column("waiting", sa.BigInteger(), nullable=False),
        sa.Column("trimmed", sa.BigInteger(), nullable=False),
        sa.Column("recent_score", sa.Double(), nullable=False),
        sa.Column("revalued_pages", sa.BigInteger(), nullable=False),
        sa.Column("settings", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="edusift_crawl_pk"),
    )
    op.create_index(
        "edusift_crawl_key",
        "edusift_crawl",
        ["collection", "key"],
        unique=True,
        sqlite_where=None,
        postgresql_where=None,
    )
    op.create_table(
        "edusift_document",
        sa.Column("key", ROW_ID, nullable=False),
        sa.Column("collection", sa.String(), nullable=False),
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("url", sa.String()),
        sa.Column("host", sa.String()),
        sa.Column("title", sa.String()),
        sa.Column("published", sa.DateTime(timezone=True)),
        sa.Column("content_hash", sa.String(), nullable=False),
        sa.Column("fingerprints", sa.JSON(), nullable=False),
        sa.Column("run", sa.String(), nullable=False),
        sa.Column("fetched_at", sa.Double()),
        sa.Column("changed_at", sa.Double(), nullable=False),
        sa.Column("withdrawn", sa.String()),
        sa.PrimaryKeyConstraint("key", name="edusift_document_pk"),
    )
    op.create_index(
        "edusift_document_host",
        "edusift_document",
        ["host"],
        sqlite_where=sa.text("host IS NOT NULL"),
        postgresql_where=sa.text("host IS NOT NULL"),
    )
    op.create_index(
        "edusift_document_id",
        "edusift_document",
        ["collection", "id"],
        unique=True,
        sqlite_where=None,
        postgresql_where=None,
    )
    op.create_table(
        "edusift_fingerprint",
        sa.Column("fingerprint", sa.BigInteger(), nullable=False),
        sa.Column("document", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("fingerprint", "document", name="edusift_fingerprint_pk"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "edusift_host",
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("visitor", sa.Integer()),
        sa.Column("next_fetch_at", sa.Double(), nullable=False),
        sa.Column("pace_s", sa.Double()),
        sa.Column("failures", sa.Integer(), nullable=False),
        sa.Column("barren", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("name", name="edusift_host_pk"),
    )
    op.create_table(
        "edusift_job",
        sa.Column("id", ROW_ID, nullable=False),
        sa.Column("key", sa.String()),
        sa.Column("queue", sa.String(), nullable=False),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("collection", sa.String(), nullable=False),
        sa.Column("crawl", sa.Integer()),
        sa.Column("state", sa.String(), nullable=False),
        sa.Column("priority", sa.Double(), nullable=False),
        sa.Column("not_before", sa.Double(), nullable=False),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("token", sa.String()),
        sa.Column("worker", sa.String()),
        sa.Column("lease_until", sa.Double()),
        sa.Column("error", sa.String()),
        sa.Column("options", sa.JSON(), nullable=False),
        sa.Column("items", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="edusift_job_pk"),
    )
    op.create_index(
        "edusift_job_crawl",
        "edusift_job",
        ["crawl", "kind", "state", "priority"],
        sqlite_where=None,
        postgresql_where=None,
    )
    op.create_index(
        "edusift_job_key",
        "edusift_job",
        ["key"],
        unique=True,
        sqlite_where=None,
        postgresql_where=None,
    )
    op.create_index(
        "edusift_job_lease",
        "edusift_job",
        ["lease_until"],
        sqlite_where=sa.text("lease_until IS NOT NULL"),
        postgresql_where=sa.text("lease_until IS NOT NULL"),
    )
    op.create_index(
        "edusift_job_order",
        "edusift_job",
        ["queue", "state", "priority"],
        sqlite_where=None,
        postgresql_where=None,
    )
    op.create_table(
        "edusift_link",
        sa.Column("key", ROW_ID, autoincrement=False, nullable=False),
        sa.Column("crawl", sa.Integer(), nullable=False),
        sa.Column("host", sa.String(), nullable=False),
        sa.Column("url", sa.String(), nullable=False),
        sa.Column("state", sa.String(), nullable=False),
        sa.Column("reason", sa.String()),
        sa.Column("priority", sa.Double(), nullable=False),
        sa.Column("is_feed", sa.Boolean(), nullable=False),
        sa.Column("depth", sa.Integer(), nullable=False),
        sa.Column("strain", sa.Integer(), nullable=False),
        sa.Column("anchor", sa.String(), nullable=False),
        sa.Column("parents", sa.Integer(), nullable=False),
        sa.Column("parent_merit", sa.Double(), nullable=False),
        sa.Column("parent_best", sa.Double(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("due_at", sa.Double()),
        sa.Column("fetched_at", sa.Double()),
        sa.Column("interval_s", sa.Double()),
        sa.Column("etag", sa.String()),
        sa.Column("last_modified", sa.String()),
        sa.Column("content_hash", sa.String()),
        sa.Column("document_id", sa.String()),
        sa.PrimaryKeyConstraint("key", name="edusift_link_pk"),
    )
    op.create_index(
        "edusift_link_due",
        "edusift_link",
        ["crawl", "state", "due_at"],
        sqlite_where=sa.text("due_at IS NOT NULL"),
        postgresql_where=sa.text("due_at IS NOT NULL"),
    )
    op.create_index(
        "edusift_link_frontier",
        "edusift_link",
        ["crawl", "host", "priority"],
        sqlite_where=sa.text("state = 'waiting'"),
        postgresql_where=sa.text("state = 'waiting'"),
    )
    op.create_index(
        "edusift_link_skipped",
        "edusift_link",
        ["crawl", "reason"],
        sqlite_where=sa.text("reason IS NOT NULL"),
        postgresql_where=sa.text("reason IS NOT NULL"),
    )
    op.create_table(
        "edusift_link_model",
        sa.Column("crawl", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("weights", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("crawl", name="edusift_link_model_pk"),
    )
    op.create_table(
        "edusift_policy",
        sa.Column("origin", sa.String(), nullable=False),
        sa.Column("fetched_at", sa.Double(), nullable=False),
        sa.Column("robots", sa.LargeBinary(), nullable=False),
        sa.Column("tdm", sa.LargeBinary()),
        sa.PrimaryKeyConstraint("origin", name="edusift_policy_pk"),
    )
    op.create_table(
        "edusift_score",
        sa.Column("document", ROW_ID, nullable=False),
        sa.Column("scorer", sa.String(), nullable=False),
        sa.Column("score", sa.Double()),
        sa.PrimaryKeyConstraint("document", "scorer", name="edusift_score_pk"),
    )
    op.create_table(
        "edusift_seed_domain",
        sa.Column("crawl", sa.Integer(), nullable=False),
        sa.Column("domain", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("crawl", "domain", name="edusift_seed_domain_pk"),
    )
    op.create_table(
        "edusift_tags",
        sa.Column("document", ROW_ID, nullable=False),
        sa.Column("profile", sa.String(), nullable=False),
        sa.Column("tagger", sa.String(), nullable=False),
        sa.Column("content_hash", sa.String(), nullable=False),
        sa.Column("tags", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("document", "profile", name="edusift_tags_pk"),
    )
    op.create_table(
        "edusift_tally",
        sa.Column("collection", sa.String(), nullable=False),
        sa.Column("scorer", sa.String(), nullable=False),
        sa.Column("domain", sa.String(), nullable=False),
        sa.Column("host", sa.String(), nullable=False),
        sa.Column("source", sa.String(), nullable=False),
        sa.Column("pages", sa.BigInteger(), nullable=False),
        sa.Column("unscored", sa.BigInteger(), nullable=False),
        sa.Column("high", sa.BigInteger(), nullable=False),
        sa.Column("total", sa.Double(), nullable=False),
        sa.Column("squares", sa.Double(), nullable=False),
        sa.Column("best_score", sa.Double()),
        sa.Column("best_url", sa.String()),
        sa.PrimaryKeyConstraint(
            "collection", "scorer", "domain", "host", "source", name="edusift_tally_pk"
        ),
    )
    op.create_index(
        "edusift_tally_source",
        "edusift_tally",
        ["source"],
        sqlite_where=sa.text("source > ''"),
        postgresql_where=sa.text("source > ''"),
    )
    op.create_table(
        "edusift_text",
        sa.Column("document", ROW_ID, nullable=False),
        sa.Column("text", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("document", name="edusift_text_pk"),
    )
