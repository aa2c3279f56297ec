import asyncio

import pytest

from madang._language.addresses import OPENTOFU_REGISTRY, ProviderSource
from madang._providers.plugin import call_memory
from madang._providers.plugin.connection import PluginConnection
from tests.support.plugins import config_for, create, drive
from tests.support.toolchain import provider_executable


@pytest.fixture
def stops(monkeypatch):
    """For each StopProvider, the other calls that were in flight at any time during it."""
    monkeypatch.setattr(call_memory, "CALLS_BETWEEN_RELEASES", 7)
    found, in_flight, real = [], [], PluginConnection.call

    async def call(self, method, *arguments):
        if method == "StopProvider":
            found.append(list(in_flight))
        elif "StopProvider" in in_flight:
            found[-1].append(method)
        in_flight.append(method)
        try:
            return await real(self, method, *arguments)
        finally:
            in_flight.remove(method)

    monkeypatch.setattr(PluginConnection, "call", call)
    return found


def creating(type_name):
    async def scenario(factory):
        provider = factory.create()
        await provider.configure(config_for((await factory.schema()).provider))
        answers = await asyncio.gather(*(create(factory, provider, type_name) for _ in range(20)))
        assert all(isinstance(answer.object.value["id"], str) for answer in answers)

    return scenario


@pytest.mark.parametrize(
    ("namespace", "name", "type_name", "releases"),
    [
        ("hashicorp", "null", "null_resource", 5),
        ("hashicorp", "random", "random_uuid", 5),
        ("fork", "null", "null_resource", 0),
    ],
)
def test_a_known_provider_is_released_only_between_calls(
    stops, tmp_path, peer_env, namespace, name, type_name, releases
):
    source = ProviderSource(OPENTOFU_REGISTRY, namespace, name)
    drive(creating(type_name), provider_executable(name), tmp_path, peer_env, source)
    assert stops == [[]] * releases


def test_a_release_that_needs_the_schema_call_is_left_alone(stops, scripted):
    async def scenario(factory):
        provider = factory.create()
        for number in range(10):
            await create(factory, provider, "scripted_thing", name=f"n{number}")

    source = ProviderSource(OPENTOFU_REGISTRY, "hashicorp", "null")
    drive(scenario, scripted.executable, scripted.folder, scripted.environment, source)
    assert (len(scripted.objects()), stops) == (10, [])
