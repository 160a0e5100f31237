"""HTML pages that open offline."""

import base64
from pathlib import Path
from typing import Any

import jinja2

from funduscope import __version__
from funduscope.photos.overlay import EVIDENCE, OEDEMA
from funduscope.storage import replacing

CASE_SCRIPTS = Path(__file__).with_name("templates") / "case"

templates = jinja2.Environment(
    loader=jinja2.PackageLoader("funduscope.drawing"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.globals["version"] = __version__
for _name, _palette in (("colour_scale", EVIDENCE), ("oedema_scale", OEDEMA)):
    templates.globals[_name] = ", ".join(
        f"rgb({red} {green} {blue} / {opacity / 255:.2f})"
        for red, green, blue, opacity in _palette[::17]
    )


def write_page(path: Path, template: str, **values: Any) -> None:
    with replacing(path) as scratch:
        stream = templates.get_template(template).stream(**values)
        stream.dump(str(scratch), encoding="utf-8", errors="backslashreplace")


def data_url(content: bytes, media_type: str = "image/jpeg") -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def script_modules(*folders: Path) -> dict[str, str]:
    """An import map that holds the scripts themselves, as a page on disk may not import files."""
    return {
        path.stem: data_url(
            path.read_bytes() + f"//# sourceURL={path.name}".encode(), "text/javascript"
        )
        for folder in (CASE_SCRIPTS, *folders)
        for path in sorted(folder.glob("*.js"))
    }
