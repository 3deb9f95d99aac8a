"""MkDocs hooks that bring the README, the release notes and the gallery's scripts into the site."""

import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).parent.parent


def on_files(files: Files, config: MkDocsConfig) -> None:
    outside = [ROOT / "CHANGELOG.md", *ROOT.glob("gallery/[a-z]*.py"), *ROOT.glob("jpviz/**/*.txt")]
    sources = {"index.md": ROOT / "README.md"}
    sources |= {path.relative_to(ROOT).as_posix(): path for path in outside}
    for name, path in sources.items():
        files.append(File.generated(config, name, abs_src_path=str(path)))


def on_page_markdown(markdown: str, **_: object) -> str:
    # The site merges docs/ with the folder above it, so links between the two get shorter.
    markdown = re.sub(r'(\]\(|src=")(docs/|\.\./)', r"\1", markdown)
    # Pictures are drawn at 144 dpi, and a browser assumes 96.
    return re.sub(r"!\[.*?\]\((.*?)\)", r'\g<0>{srcset="\1 1.5x"}', markdown)
