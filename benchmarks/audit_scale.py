"""Time `audit` on a dataset and on ten times as many distinct photographs. Linux only.

python benchmarks/audit_scale.py PHOTOGRAPHS
"""

import sys
import tempfile
from pathlib import Path

from PIL import Image
from speed import command


def main(folder: Path) -> None:
    sources = sorted(folder.glob("*.jpg"))
    with tempfile.TemporaryDirectory() as name:
        scratch, rows = Path(name), ["image,grade"]
        (scratch / "images").mkdir()
        for turn in range(10):
            # A turned photograph is a new one to the duplicate search.
            for number, source in enumerate(sources):
                file = f"{turn}-{source.name}"
                Image.open(source).rotate(36 * turn).save(scratch / "images" / file, quality=90)
                rows.append(f"{file},{number % 5}")
            if turn in (0, 9):
                (scratch / "labels.csv").write_text("\n".join(rows))
                out = scratch / f"audit-{turn}"
                seconds, peak = command("audit", scratch / "labels.csv", "--out", out)
                print(f"{len(rows) - 1} photographs: {seconds:.1f} s, peak {peak:.0f} MB")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
