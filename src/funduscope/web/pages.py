"""The server's pages, with their scripts."""

from pathlib import Path

import jinja2

from funduscope.drawing.pages import script_modules, templates

SCRIPTS, TEMPLATES = (Path(__file__).with_name(name) for name in ("static", "templates"))
assert templates.loader
_templates = templates.overlay(
    loader=jinja2.ChoiceLoader([jinja2.FileSystemLoader(TEMPLATES), templates.loader])
)


def render(template: str, **values: object) -> str:
    return _templates.get_template(template).render(modules=script_modules(SCRIPTS), **values)
