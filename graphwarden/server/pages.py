"""Browser's files, unpacked so that our style, guide and saved queries can lie beside them."""

import shutil
from pathlib import Path

SCRIPT, GUIDE = "graphwarden.js", "graphwarden.html"


def unpack_browser(jar: Path, pages: Path) -> None:
    done = pages / f"{jar.stem}.unpacked"
    if not done.exists():
        _unpack(jar, pages)
        done.touch()
    (pages / GUIDE).write_text("<p>Run <code>graphwarden db open</code> for a guide.</p>")


def _unpack(jar: Path, pages: Path) -> None:
    from zipfile import ZipFile

    shutil.rmtree(pages, ignore_errors=True)
    with ZipFile(jar) as archive:
        archive.extractall(
            pages.parent, [n for n in archive.namelist() if n.startswith("browser/")]
        )
    index = (pages / "index.html").read_text("utf-8")
    ours = f'<script src="{SCRIPT}"></script></head>'
    (pages / "index.html").write_text(index.replace("</head>", ours), "utf-8")
    (pages / SCRIPT).touch()
