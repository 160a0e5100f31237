"""Run the command as a user would."""

import csv
import subprocess
import sys
from pathlib import Path

from funduscope.cli import main


def run(*arguments):
    assert main([str(each) for each in arguments]) == 0


def refused(capsys, *arguments):
    """The message of a command that must fail."""
    capsys.readouterr()
    assert main([str(each) for each in arguments]) == 1
    return capsys.readouterr().err


def start(*arguments, **options):
    return subprocess.Popen([sys.executable, "-m", "funduscope", *map(str, arguments)], **options)


def table(path):
    with open(path, encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def by_name(path):
    rows = table(path)
    named = {Path(row["file"]).name: row for row in rows}
    assert len(named) == len(rows)
    return named
