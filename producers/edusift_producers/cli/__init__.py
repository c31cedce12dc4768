"""The `edusift` command. Modules here import the library inside their commands, to start fast."""

import sys

import typer

from edusift.errors import EdusiftError, UsageError
from edusift_producers.cli import filter, report, score
from edusift_producers.cli.terminal import Exit, say

app = typer.Typer(
    help="Find the educational part of the web: score, crawl and tag text.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(score.score)
app.command()(filter.filter)
app.command()(report.report)


def main() -> None:
    try:
        app()
    except EdusiftError as error:
        say(f"Error: {error}")
        sys.exit(Exit.USAGE if isinstance(error, UsageError) else Exit.FAILED)
