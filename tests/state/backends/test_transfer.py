"""`state mv -to` on S3, killed before each request that changes the bucket."""

import json
import random
import shutil
from itertools import count

import pytest

from tests.state.backends.aws import BUCKET, aws_client
from tests.support.engines import Engine
from tests.support.two_roots import MOVE, MOVED, dies, ids_in, read_by_tofu, record_in, two_roots

SERVICE = "s3"
pytestmark = pytest.mark.xdist_group("s3")


class Bucket:
    def __init__(self, service):
        self.client = aws_client("s3", service.environment)

    def read(self, key):
        try:
            return json.load(self.client.get_object(Bucket=BUCKET, Key=key)["Body"])
        except self.client.exceptions.NoSuchKey:
            return None

    def write(self, key, state):
        self.client.put_object(Bucket=BUCKET, Key=key, Body=json.dumps(state).encode())

    def free_lock(self, root, key):
        if lock := self.read(f"{key}.tflock"):
            root.run("force-unlock", "-force", lock["ID"])


def on_another_machine(root, folder):
    """A fresh checkout, with an init in this root alone."""
    shutil.copytree(root.folder.parent, folder, ignore=shutil.ignore_patterns(".terraform", "*.tfstate*"))
    return Engine("madang", folder / root.folder.name, root.environment).init()


def test_a_kill_at_every_request(service, peer_env, tmp_path):
    bucket, generator, finished = Bucket(service), random.Random(17), 0
    names = ("moving-old", "moving-new")
    roots = two_roots(tmp_path / "first", peer_env | service.environment, [*map(service.block, names)])
    others = [on_another_machine(root, tmp_path / f"only-{root.folder.name}") for root in roots]
    keys = [f"{name}/state" for name in names]
    start = [bucket.read(key) for key in keys]
    everything = ids_in(start[0]) | ids_in(start[1])
    for number in count():
        for key, state in zip(keys, start, strict=True):
            bucket.write(key, state)
        if not dies(roots[0], "effects", number, *MOVE):
            break
        states = [bucket.read(key) for key in keys]
        assert ids_in(states[0]) | ids_in(states[1]) == everything, number
        recorded = [other for other, state in zip(others, states, strict=True) if record_in(state)]
        assert len(recorded) == 2 or not ids_in(states[0]).keys() & ids_in(states[1]), number
        if len(recorded) == 2:
            assert "is unfinished" in generator.choice(recorded).refused("plan", "-lock=false")
        for root, key in zip(roots, keys, strict=True):
            bucket.free_lock(root, key)
        if recorded:
            generator.choice(recorded).run("plan", "-detailed-exitcode")
            finished += 1
        elif ids_in(states[0]).keys() > MOVED:
            continue  # It had not begun.
        assert not any(record_in(bucket.read(key)) for key in keys)
        first, second = map(read_by_tofu, roots)
        assert first | second == everything and first.keys() == {"terraform_data.stays"} and second.keys() > MOVED
    print(f"{number} kills, of which {finished} left a move to finish")
    assert finished >= 4


def test_a_local_state_on_another_machine_does_not_pass_for_the_destination(service, peer_env, tmp_path):
    old, new = two_roots(tmp_path / "first", peer_env | service.environment, [service.block("leaving"), ""])
    assert dies(old, "writes", 1, *MOVE)
    Bucket(service).free_lock(old, "leaving/state")
    other = on_another_machine(old, tmp_path / "second")
    shutil.copy(new.folder / "terraform.tfstate", other.folder / "../new")
    assert "Another state" in other.refused("apply", "-auto-approve")
    old.run("plan", "-detailed-exitcode")
    assert read_by_tofu(new).keys() > MOVED and read_by_tofu(old).keys() == {"terraform_data.stays"}
