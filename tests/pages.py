"""Reading a report: by parsing it, or in headless Chromium."""

import base64
import html
import json
import os
import re
import shutil
import subprocess
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest

# Chromium is to load one local file, and to call nobody.
_FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --allow-file-access-from-files --dump-dom"
)
# A report runs no script, so another page holds it in frames and measures it.
_HOST = """<!DOCTYPE html><body>%s<script>
onload = () => document.body.textContent = JSON.stringify(
  [...document.querySelectorAll("iframe")].map(frame => {
    const page = frame.contentDocument, all = selector => [...page.querySelectorAll(selector)];
    all("details").forEach(details => details.open = true);
    return {
      overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
      pictures: all("img").map(image => image.naturalWidth),
      paths: all(".trace path, .median").map(path => path.getBBox().height),
      text: page.body.innerText,
    };
  }));
</script>"""


class Page(HTMLParser):
    """Every link must stay in the page, and every picture must be in it."""

    def __init__(self, source):
        super().__init__()
        self.tags, self.texts, self.pictures, self._ids, self._links = set(), [], {}, set(), set()
        self.feed(source)
        assert self._links <= self._ids
        self.text = " ".join(" ".join(self.texts).split())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        attributes = dict(attributes)
        self._ids.add(f"#{attributes.get('id')}")
        if "href" in attributes:
            self._links.add(attributes["href"])
        if "src" in attributes:
            svg = base64.b64decode(attributes["src"].removeprefix("data:image/svg+xml;base64,"))
            self.pictures[attributes["alt"]] = list(ElementTree.fromstring(svg).itertext())

    def handle_data(self, data):
        self.texts.append(data)


def in_chromium(pages, widths, folder):
    """What the browser makes of each page at each width."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium")
    frames = ""
    for number, page in enumerate(pages):
        (folder / f"{number}.html").write_text(page, "utf-8")
        frames += "".join(f'<iframe src="{number}.html" width="{w}"></iframe>' for w in widths)
    (host := folder / "host.html").write_text(_HOST % frames)
    as_root = ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    profile = f"--user-data-dir={folder / 'profile'}"
    command = [chromium, *_FLAGS.split(), *as_root, profile, host.as_uri()]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=True, timeout=120)
    return json.loads(html.unescape(re.search(r"<body>(.*)</body>", done.stdout, re.DOTALL)[1]))
