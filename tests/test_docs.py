"""Each page's Python runs, and its links lead somewhere."""

import re
from pathlib import Path

import matplotlib as mpl
import pytest
from matplotlib import pyplot

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, tmp_path, monkeypatch):
    text = page.read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    mpl.use("agg")
    exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), {})
    pyplot.close("all")
    for link in re.findall(r'(?:\]\(|src=")(?!http)([^)#"]+)', text):
        assert (page.parent / link).exists(), link
