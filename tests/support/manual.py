"""The manual's pages, and the examples in them."""

import re
import textwrap
from pathlib import Path

ROOT = Path(__file__).parents[2]
OWN_STUDY = ROOT / "docs/own-study.md"
OTHER_LIBRARIES = ROOT / "docs/other-libraries.md"
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def fenced(page):
    return re.findall(r"^```(\w*)\n(.*?)^```$", page.read_text("utf-8"), re.M | re.S)


def blocks(page, language):
    return [text for found, text in fenced(page) if found == language]


def write_files(page, folder):
    """The examples whose first line names their file. Returns the other Python."""
    others = []
    for language, text in fenced(page):
        if named := re.match(r"# (\w+\.(py|yaml))\n", text):
            (folder / named[1]).write_text(text, "utf-8")
        elif language == "python":
            others.append(text)
    return "\n".join(others)


def jobs():
    """By page and number. An example that shows only models gets the data that it lacks."""
    found = {}
    for page in (page for page in PAGES if page != OTHER_LIBRARIES):
        for number, text in enumerate(blocks(page, "yaml"), 1):
            if not re.search("^(data|design):|function:", text, re.M):
                models = text if re.search("^models:", text, re.M) else "models:\n" + textwrap.indent(text, "  ")
                text = "data: {path: loans.csv, label: approved, positive: yes, sensitive: sex}\n" + models
            found[f"{page.stem}-{number}"] = text
    return found
