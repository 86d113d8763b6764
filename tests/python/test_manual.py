"""The examples of the README and of the page on arrays, with the output that they show."""

import re

import pytest
from programs import SOURCE

EXAMPLE = re.compile(r"```python\n(.*?)```\n(?:\n```text\n(.*?)```)?", re.DOTALL)


@pytest.mark.parametrize("page", ["README.md", "docs/arrays.md"])
def test_examples_run(page, capsys):
    examples = EXAMPLE.findall((SOURCE / page).read_text())
    assert len(examples) >= 2
    for code, shown in examples:
        exec(code, {})
        printed = capsys.readouterr().out
        assert not shown or printed == shown
