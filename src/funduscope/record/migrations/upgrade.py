"""Take a database through each later format in turn."""

from pathlib import Path

from funduscope.record.connection import Connection
from funduscope.record.migrations import to_format_2, to_format_3


def upgrade(database: Connection, folder: Path) -> None:
    """Inside one transaction, so that a kill leaves the folder as it was."""
    if database.format == 1:
        to_format_2.migrate(database, folder)
    to_format_3.migrate(database)


def remove_leftovers(database: Connection, folder: Path) -> None:
    """Once format 1's reviews are safely in the record. A copy would outlive `forget`."""
    to_format_2.remove_old_reviews(database, folder)
