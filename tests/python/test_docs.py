"""Runs the documents' Python examples, each page as one program."""

import importlib.util
import re
from pathlib import Path

import cv2
import pytest

import cudasift

ROOT = Path(__file__).parents[2]
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [
    page
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
    if EXAMPLE.search(page.read_text())
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, graffiti, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cv2.imwrite("graf1.png", graffiti[0])
    cv2.imwrite("graf3.png", graffiti[1])
    has_torch = importlib.util.find_spec("torch")
    names = {}
    for example in EXAMPLE.findall(page.read_text()):
        code = compile(example, page.name, "exec")
        can_run = has_torch and (cudasift.cuda_devices() or "torch.cuda" not in example)
        if can_run or "import torch" not in example:
            exec(code, names)


def test_the_readme_quotes_compiled_examples():
    compiled = {
        line.strip()
        for path in ROOT.glob("examples/*.cpp")
        for line in path.read_text().split("\n")
    }
    quotes = re.findall(r"^```cpp\n(.*?)^```", (ROOT / "README.md").read_text(), re.M | re.S)
    assert quotes
    assert {line.strip() for line in "".join(quotes).split("\n")} <= compiled
