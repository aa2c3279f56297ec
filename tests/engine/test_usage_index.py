"""The indexes that keep a partial plan of many objects quick find all that trying each pair does."""

import itertools
import random
from types import SimpleNamespace

import pytest

from madang._engine.graph.model import Graph, resource_node
from madang._engine.plan.related_modules import RelatedModules, are_related
from madang._engine.plan.usage import ObjectUsage
from madang._language.addresses import BUILTIN_PROVIDER, ObjectAddress, ProviderAddress
from madang._language.eval.address_syntax import parse_instance
from madang._state.model import StateObject

STEPS = [("a", 0), ("a", 1), ("b", None)]
MODULES = [module for depth in range(4) for module in itertools.product(STEPS, repeat=depth)]


def test_related_modules():
    assert are_related((("a", 0), ("b", None)), (("a", 0), ("a", 1)))
    assert are_related((("a", 0),), (("b", None), ("a", 1)))
    assert not are_related((("a", 0), ("b", None)), (("a", 1),))
    index = RelatedModules(MODULES)
    for module in MODULES:
        assert set(index.to(module)) == {other for other in MODULES if are_related(module, other)}
    assert RelatedModules([()]).has_any((("a", 0),))


@pytest.mark.parametrize("link", ["refers", "waits", "indirect", "removed"])
@pytest.mark.parametrize("seed", range(5))
def test_every_used_object_is_a_candidate(seed, link):
    rng = random.Random(seed)

    def objects(name, attributes, **fields):
        return {
            ObjectAddress(parse_instance(f"module.m[{at % 8}].t.{name}[{at}]")): StateObject(
                provider=ProviderAddress((), BUILTIN_PROVIDER), attributes=attributes(at), **fields
            )
            for at in range(40)
        }

    def text():
        at = rng.randrange(45)
        return rng.choice(
            [f"net-id-{at}", f"via net-id-{at}/x", f"n{at}", f"zone-number-{at % 3}", f"in range-{at}.0", "?"]
        )

    def network(at):
        id_ = rng.choice([f"net-id-{at}", f"n{at}", at])
        return {"id": id_, "zone": f"zone-number-{at % 3}", "range": f"range-{at // 2}.0"}

    networks = objects("network", network)
    block = next(iter(networks)).instance.block
    servers = objects(
        "server", lambda _: {"a": [text() for _ in range(rng.randrange(3))]}, dependencies=frozenset([block])
    )
    graph, used = Graph(None, {}, {}), resource_node(*block)
    user_block = next(iter(servers)).instance.block
    node = resource_node(*user_block)
    graph.resources[used], graph.needs[used] = SimpleNamespace(address=block), {}
    if link != "removed":
        graph.resources[node] = SimpleNamespace(address=user_block)
        graph.needs[node] = {} if link == "indirect" else {used: None}
        graph.only_waits_for[node] = {used} if link == "waits" else set()
    going = rng.sample(list(networks), 30)
    usage = ObjectUsage(graph, {} if link == "removed" else {node: frozenset([block])}, networks | servers, going)
    asked = found = 0
    for user, may_be_orphan in itertools.product(servers, (False, True)):
        candidates = usage.candidates(user, block, may_be_orphan=may_be_orphan)
        really = {
            at for at in going for is_orphan in {False, may_be_orphan} if usage.uses(user, at, is_orphan=is_orphan)
        }
        assert really <= set(candidates)
        asked, found = asked + len(candidates), found + len(really)
    assert 0 < found <= asked < len(servers) * len(going)
