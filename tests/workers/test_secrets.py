"""No secret in Temporal, in the artifact store or on a worker's disk, and no artifact that the key has not signed."""

import base64
import json
import re
import time
import zlib
from contextlib import suppress
from pathlib import Path

import pytest

from madang._base.diagnostics import DiagnosticError
from madang._workers.artifacts import Artifacts, delete_expired, pack
from madang._workers.keys import SharedKey
from madang._workers.stores import open_store
from tests.state.backends.aws import BUCKET, aws_client
from tests.workers.cluster import run_id
from tests.workers.test_approval import WAIT, digest_in

MARK = "marked-secret-4f9c2e"


def holds_mark(data):
    """Also if it is merely compressed, or in base64 as in Temporal's JSON."""
    forms = [data]
    for start in (match.start() for match in re.finditer(rb"\x78[\x01\x5e\x9c\xda]", data)):
        with suppress(zlib.error):
            forms.append(zlib.decompressobj().decompress(data[start : start + 100_000]))
    encoded = (base64.b64encode(b"." * shift + MARK.encode())[4:-4] for shift in range(3))
    return any(mark in form for mark in (MARK.encode(), *encoded) for form in forms)


def marked_files(*folders):
    files = [path for folder in folders for path in Path(folder).rglob("*") if path.is_file()]
    return [path for path in files if holds_mark(path.read_bytes())]


def test_the_search_finds_what_is_only_packed():
    assert all(
        map(
            holds_mark,
            (pack([MARK]), b"head" + zlib.compress(pack([MARK])), base64.b64encode(pack([1, MARK, 2, 3, 4]))),
        )
    )


def test_a_marked_secret_is_nowhere_in_the_clear(s3_team):
    team = s3_team.units(net={"secret": MARK}, app={"after": "net"})
    unit = team.tree / "app/terragrunt.hcl"
    unit.write_text(unit.read_text().replace("outputs.id", "outputs.secret"))
    worker = team.worker()
    waiting = team.run(f"apply -var=secret={MARK}", WAIT, f"--env=TOKEN={MARK}", status=3)
    run, said = run_id(waiting), [waiting]
    team.hold("create-app")
    said.append(team.runs("approve", run, digest_in(waiting), "--detach"))
    team.worker_in("create", "app")
    assert marked_files(worker.folder)  # as long as the unit runs
    heartbeats = team.temporal.ask("workflow", "describe", "-w", run, "-o", "json").stdout
    assert "lastHeartbeatTime" in heartbeats and not holds_mark(heartbeats.encode())
    worker.kill()
    team.release("create-app")
    worker.start().ready()
    said += [team.runs("attach", run, status=1), team.runs("show", run)]
    team.runs("cancel", run)

    assert MARK in {item["value"] for item in team.objects().values()}
    assert not any(MARK in done.stdout + done.stderr for done in said) and MARK not in worker.log()
    assert not marked_files(worker.folder, team.temporary, team.temporal.folder)
    client, prefix = aws_client("s3", team.environment), team.artifacts.removeprefix(f"s3://{BUCKET}/")
    keys = [item["Key"] for item in client.list_objects_v2(Bucket=BUCKET, Prefix=prefix)["Contents"]]
    assert len(keys) > 10 and not any(
        holds_mark(client.get_object(Bucket=BUCKET, Key=key)["Body"].read()) for key in keys
    )


@pytest.mark.parametrize(
    ("change", "refusal"),
    [
        (lambda data: data[:-1] + bytes([data[-1] ^ 1]), "Damaged data refused"),
        (lambda _: b"plain", "Unsigned data refused"),
    ],
)
def test_a_changed_plan_is_not_applied(team, change, refusal):
    team.units(a={}).worker()
    waiting = team.run("apply", WAIT, status=3)
    key = SharedKey(bytes.fromhex(team.environment["MADANG_WORKER_KEY"]))
    for path in Path(team.artifacts).glob("*/objects/*"):
        content = Artifacts(open_store(team.artifacts, team.folder, {}), key, time.time() + 14 * 86400).get(path.name)
        if isinstance(content, bytes):
            path.write_bytes(change(path.read_bytes()))
    assert refusal in team.runs("approve", run_id(waiting), digest_in(waiting), status=1).stderr
    assert not team.objects()


def test_an_artifact_opens_only_under_its_name_and_key_and_expires(s3_team):
    store, key, day = open_store(s3_team.artifacts, Path(), s3_team.environment), SharedKey(bytes(32)), 86400
    old, new = (Artifacts(store, key, time.time() + days * day) for days in (1, 3))
    first, second, kept = old.put("first"), old.put("second"), new.put("kept")
    folder = min(store.folders())
    store.write(f"{folder}/objects/{second}", store.read(f"{folder}/objects/{first}"))
    with pytest.raises(DiagnosticError, match="Damaged"):
        old.get(second)
    with pytest.raises(DiagnosticError, match="Wrong key"):
        Artifacts(store, SharedKey(b"1" * 32), time.time() + day).get(first)
    store.write("others/file", b"not ours")
    delete_expired(store, time.time() + 2 * day)
    with pytest.raises(DiagnosticError, match="Artifact not found"):
        old.get(first)
    assert new.get(kept) == "kept" and store.read("others/file")


def test_a_shared_folder_stays_open_to_all_its_users(tmp_path):
    tmp_path.chmod(0o2775)
    open_store(str(tmp_path), Path(), {}).write("day/objects/one", b"")
    assert [oct(path.stat().st_mode)[-4:] for path in tmp_path.glob("**/")] == ["2775"] * 3


def test_a_run_is_closed_to_another_key(team):
    team.units(a={}).worker()
    run = run_id(waiting := team.run("apply", WAIT, status=3))
    other = {"env": {"MADANG_WORKER_KEY": "ab" * 32}}
    assert "Wrong key" in team.runs("cancel", run, status=1, **other).stderr
    assert re.search(rf"{run} +under another key", team.runs("list", **other).stdout)
    for word in ("approve", "cancel"):
        unsigned = json.dumps({"user": "x", "version": "1", "digest": digest_in(waiting) if word == "approve" else run})
        assert not team.temporal.ask("workflow", "signal", "-w", run, "--name", word, "--input", unsigned).returncode
    assert team.shown(run)["state"] == "awaiting approval"
    team.runs("approve", run, digest_in(waiting), env={"USER": "grace"})
    assert team.shown(run)["decisions"] == [f"{digest_in(waiting)} approved by grace"]
