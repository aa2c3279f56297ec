"""A state's history from the versions that its service keeps."""

import json
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
from botocore.exceptions import ClientError

from madang._state.authors import Author, PlanFacts
from madang._state.backends.azurerm.versions import versions_in
from madang._state.backends.s3.bucket import Bucket
from madang._state.history.entries import entries_of
from madang._state.manager import StateManager
from tests.state.backends.aws import BUCKET, aws_client
from tests.state.backends.service import load
from tests.state.backends.stores import snapshot
from tests.support.engines import Engine

THINGS = 'variable "n" { default = 1 }\nresource "terraform_data" "a" { count = var.n }\n'


def on(*names):
    groups = [pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in names]
    return pytest.mark.parametrize("service", groups, indirect=True)


@pytest.fixture
def service(request, tmp_path_factory):
    """A server for each test, since versioning cannot be turned off again. That of gcs is our fake."""
    with load(request.param).start(tmp_path_factory.mktemp(request.param)) as started:
        yield started


def keep_versions(service):
    if service.kind == "s3":
        client = aws_client("s3", service.environment)
        client.put_bucket_versioning(Bucket=BUCKET, VersioningConfiguration={"Status": "Enabled"})
    elif service.kind == "gcs":
        service.bucket.is_versioned = True
    else:  # Azurite has snapshots, and no versions.
        settings = service.settings
        service.settings = lambda name: settings(name) | {"snapshot": True}


def history(engine):
    result = engine.run("state", "history", "-json")
    return json.loads(result.stdout), " ".join(result.stderr.split())


@on("s3", "s3_dynamodb", "gcs", "azurerm")
def test_history_diff_and_restore(service, place, peer_env):
    ours = place.engine("madang", peer_env).write(THINGS).init()
    ours.apply()
    (only,), said = history(ours)
    assert only["command"] == "apply" and only["current"] and "ersioning is off" in said
    assert "ersioning is off" in ours.refused("state", "diff", "0")
    keep_versions(service)
    place.engine("madang", peer_env).init("-reconfigure").apply("-var=n=2")
    ours.run("state", "rm", "terraform_data.a")
    entries, said = history(ours)
    assert [entry["command"] for entry in entries][:2] == ["state rm", "apply"] and len(entries) <= 3 and not said
    assert [entry["current"] for entry in entries][:2] == [True, False]
    good = entries[1]["reference"]
    assert "terraform_data.a[1] was removed" in ours.run("state", "diff", good).stdout
    ours.run("state", "restore", "-auto-approve", good)
    ours.run("plan", "-detailed-exitcode", "-var=n=2")
    if service.peer_reaches:
        theirs = Engine("tofu", place.folder / "theirs", ours.environment).write(THINGS)
        theirs.write(service.block(place.name), "backend.tf").init().run("plan", "-detailed-exitcode", "-var=n=2")
        theirs.run("state", "rm", "terraform_data.a[0]")
        newest, restored, *_ = history(ours)[0]
        assert (newest["user"], restored["command"]) == (None, "state restore") and newest["time"]
    ours.run("workspace", "new", "other")
    assert [entry["command"] for entry in history(ours)[0]] == ["workspace new"]


@on("s3", "gcs")
def test_the_snapshots_of_a_long_apply_are_one_entry_and_are_not_all_fetched(service, place):
    keep_versions(service)
    store = place.store()
    store.write(snapshot(1))
    manager = StateManager(store, Author("apply", place.folder, {}))
    manager.begin_apply(PlanFacts(False, lambda: "digest", (), None))
    for number in range(12):
        manager.save(snapshot(0, text=number).state)
    manager.end_changes(manager.current.state)
    versions, fetched = store.history.versions().versions, []
    counted = [it._replace(fetch=lambda it=it: fetched.append(it) or it.fetch()) for it in versions]
    entries = list(entries_of(counted, store.history.cipher))
    assert [(entry.serial, entry.record and entry.record.status) for entry in entries] == [(14, "complete"), (1, None)]
    assert (len(versions), len(fetched)) == (14, 4)


@on("s3", "gcs")
def test_a_deleted_or_damaged_state_comes_back(service, place, peer_env):
    keep_versions(service)
    ours = place.engine("madang", peer_env).write(THINGS).init()
    ours.apply()
    good = history(ours)[0][0]["reference"]
    place.backend().delete_workspace("default")
    assert not history(ours)[0][0]["current"]
    ours.run("state", "restore", "-auto-approve", good)
    place.store()._client.put(b"{ damaged")
    assert "-force" in ours.refused("state", "restore", "-auto-approve", good)
    ours.run("state", "restore", "-auto-approve", "-force", good)
    ours.run("plan", "-detailed-exitcode")
    assert [entry["command"] for entry in history(ours)[0]] == ["state restore", None, "state restore", "apply"]


@on("s3")
def test_credentials_that_may_not_list_versions(service, place, monkeypatch):
    def refuse(*_):
        raise ClientError({"Error": {"Code": "AccessDenied"}}, "ListObjectVersions")

    place.store().write(snapshot(1))
    monkeypatch.setattr(Bucket, "versions", refuse)
    versions, shortfall = place.store().history.versions()
    assert len(versions) == 1 and versions[0].fetch() and "s3:ListBucketVersions" in shortfall


@on("gcs")
def test_credentials_that_may_not_describe_the_bucket(service, place):
    service.bucket.may_describe = False
    place.store().write(snapshot(1))
    assert "may be off" in place.store().history.versions().shortfall


@on("http")
def test_other_backends_say_what_they_keep(service, place, peer_env):
    ours = place.engine("madang", peer_env).write(THINGS).init()
    ours.apply()
    (only,), said = history(ours)
    assert only["command"] == "apply" and "only the current state" in said


def test_azures_versions_in_a_made_up_listing():
    """Azurite has no versions, so this listing is ours. Locking and unlocking each repeat the content."""

    def blob(second, md5, name="state", **more):
        time = datetime(2026, 1, 1, 0, 0, second, tzinfo=UTC)
        facts = {"version_id": f"2026-01-01T00:00:{second:02}.0000000Z", "snapshot": None, "is_current_version": None}
        content = SimpleNamespace(content_md5=bytearray(md5))
        return SimpleNamespace(name=name, size=len(md5), content_settings=content, last_modified=time, **facts | more)

    listed = [blob(1, b""), blob(2, b"a"), blob(3, b"a"), blob(4, b"b"), blob(5, b"b", is_current_version=True)]
    container = SimpleNamespace(list_blobs=lambda **_: [*listed, blob(6, b"c", "stateenv:other")])
    versions, shortfall = versions_in(container, "state", lambda item: item, takes_snapshots=False)
    assert [(it.fetch(), it.time.second, it.is_current) for it in versions] == [
        (listed[4], 4, True),
        (listed[2], 2, False),
    ]
    assert not shortfall
