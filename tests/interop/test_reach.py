import ast

import pytest

from forseti_dist.interop.code.reach import reached_from

BASE = "import numpy as np\nRATE = 1\ndef helper():\n    return RATE\ndef run():\n    return np.sum(helper())\n"


def reached(text):
    return ast.unparse(reached_from("run", ast.parse(text), ["sibling"]))


@pytest.mark.parametrize(
    "more", ["def other(): return 2", "import os", "BINS = [1, 2]", "class Model(np.ndarray): pass", "# a remark"]
)
def test_what_only_defines_another_name_does_not_count(more):
    assert reached(BASE + more) == reached(BASE)


@pytest.mark.parametrize(
    ("start", "more"),
    [
        ("", "RATE = 2"),
        ("", "RATE += 1"),
        ("", "np.seterr(all='raise')"),
        ("", "def helper(): return 3"),
        ("", "from os import *"),
        ("", "unused = helper()"),
        ("", "@np.registry.add\ndef other(): pass"),
        ("def register(f): pass\n", "@register\ndef other(): pass"),
        ("from library import register\n", "@register\ndef other(): pass"),
        ("from sibling import Plugin\n", "class Other(Plugin): pass"),
        ("class Plugin: pass\n", "class Other(Plugin): pass"),
        ("def helper(): return globals()['other']()\n", "def other(): return 1"),
    ],
)
def test_what_could_change_the_result_counts(start, more):
    assert reached(BASE + start + more) != reached(BASE + start)
