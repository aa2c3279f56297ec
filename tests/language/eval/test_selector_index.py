import itertools
import random

import pytest

from madang._language.eval.address_syntax import parse_instance
from madang._language.eval.selector_index import SelectorIndex
from madang._language.eval.target_patterns import parse_selector


def spelt(calls, resources):
    modules = ["", *calls, *map("".join, itertools.product(calls, repeat=2))]
    return [text.rstrip(".") for text in map("".join, itertools.product(modules, resources)) if text]


CALLS = ["module.a.", "module.a[0].", 'module.a["k"].', "module.b."]
RESOURCES = ["t.x", "t.x[0]", "t.x[1]", 't.x["k"]', "t.y", "data.t.x"]
ADDRESSES = list(map(parse_instance, spelt(CALLS, RESOURCES)))
SELECTORS = list(
    map(parse_selector, spelt([*CALLS, "module.*.", "module.a[*]."], [*RESOURCES, "", "t.*", 't.x[~"k*"]']))
)


@pytest.mark.parametrize("seed", range(5))
def test_the_index_finds_what_asking_each_selector_does(seed):
    chosen = random.Random(seed).sample(SELECTORS, 150)
    index, blocks = SelectorIndex([*chosen, *chosen[:20]]), {address.block for address in ADDRESSES}
    members = {item: found for item in chosen if (found := list(filter(item.contains, ADDRESSES)))}
    overlapped = {item: found for item in chosen if (found := set(filter(item.overlaps, blocks)))}
    assert index.members(ADDRESSES) == members
    assert index.blocks(blocks) == overlapped
