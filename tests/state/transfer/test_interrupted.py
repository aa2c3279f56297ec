"""`state mv -to` that is killed, and what the next commands do. tests/state/backends has the same on S3."""

import json
import random
import shutil
from itertools import count

import pytest

import madang as library
from madang._state.backends.local.locked_file import LockedFile
from tests.support.engines import Engine
from tests.support.two_roots import MOVE, MOVED, beside, dies, ids_in, read_by_tofu, record_in, two_roots

UNFINISHED = "A move between two roots is unfinished"


def cut_short(roots, writes):
    """Gives the ids of the objects that move."""
    before = ids_in(roots[0].state())
    assert dies(roots[0], "writes", writes, *MOVE)
    return {before[address] for address in MOVED}


def assert_moved(roots, ids):
    old, new = (set(ids_in(root.state()).values()) for root in roots)
    assert ids <= new and not ids & old
    assert not any(record_in(root.state()) for root in roots)


def has_record(root):
    """A kill can leave the empty file that was made to be locked."""
    path = root.folder / "terraform.tfstate"
    return path.exists() and record_in(json.loads(path.read_text() or "{}"))


def rewrite_with_tofu(root):
    tofu = beside(root, "tofu")
    address = "terraform_data.stays" if root.folder.name == "old" else "terraform_data.own"
    tofu.run("taint", address), tofu.run("untaint", address)
    assert not record_in(root.state())


@pytest.mark.parametrize(("writes", "side"), [(1, 0), (2, 0), (2, 1), (3, 0), (3, 1), (4, 0)])
def test_the_next_apply_finishes_the_move_first(roots, writes, side):
    ids = cut_short(roots, writes)
    assert roots[side].state()["madang"]["version"] == 2
    result = roots[side].apply()
    assert "Finished an interrupted move" in result.stdout + result.stderr
    assert "0 added, 0 changed, 0 destroyed" in result.stdout
    assert_moved(roots, ids)


@pytest.mark.wide
@pytest.mark.parametrize("words", [MOVE, ("state", "list"), ("state", "finish-mv"), ("plan", "-lock=false")])
def test_other_commands_finish_it_too(roots, words):
    ids = cut_short(roots, 2)
    roots[0].run(*words)
    assert_moved(roots, ids)


def test_a_wider_move_is_not_taken_for_a_repeated_one(roots):
    old, new = roots
    assert dies(old, "writes", 2, *MOVE[:-1], "module.app.terraform_data.vm[0]")
    assert "already has something there" in old.refused(*MOVE[:-1], "module.app.terraform_data.vm")
    assert new.objects().keys() & MOVED == {"module.app.terraform_data.vm[0]"}


def test_the_library_finishes_it(roots):
    ids = cut_short(roots, 2)
    assert not library.Project(roots[0].folder, environment=roots[0].environment).plan().has_changes
    assert_moved(roots, ids)


def test_a_saved_plan_goes_stale(roots):
    roots[0].run("plan", "-out=p.plan")
    ids = cut_short(roots, 1)
    assert "Saved plan is stale" in roots[0].refused("apply", "p.plan")
    assert_moved(roots, ids)


@pytest.mark.wide
def test_nothing_is_planned_while_the_other_root_is_out_of_reach(roots):
    old, new = roots
    ids = cut_short(roots, 2)
    elsewhere = Engine("madang", new.folder.rename(new.folder.with_name("renamed")), new.environment)
    for words in (["plan", "-lock=false"], ["destroy", "-auto-approve"], ["state", "rm", "module.app"]):
        said = old.refused(*words)
        assert UNFINISHED in said and "There is no folder" in said and "state finish-mv FOLDER" in said
    listed = old.run("state", "list")
    assert UNFINISHED in listed.stderr and set(listed.stdout.split()) > MOVED
    # A fresh checkout has the folder, but not its local state.
    shutil.copytree(elsewhere.folder, new.folder, ignore=shutil.ignore_patterns("*.tfstate*"))
    assert "The state there is missing" in old.refused("plan") and new.state() is None
    old.run("state", "finish-mv", "../renamed")
    assert_moved([old, elsewhere], ids)


@pytest.mark.wide
def test_a_plan_without_locks_leaves_a_running_move_alone(roots):
    cut_short(roots, 2)
    held = LockedFile(roots[1].folder / "terraform.tfstate")
    said = roots[0].refused("plan", "-lock=false")
    held.close()
    assert UNFINISHED in said and "Error acquiring the state lock" in said


def test_a_copy_of_a_state_does_not_finish_the_move(roots):
    cut_short(roots, 2)
    shutil.copy(roots[1].folder / "terraform.tfstate", roots[1].folder / "copy.tfstate")
    assert "Another state" in roots[1].refused("state", "rm", "-state=copy.tfstate", "terraform_data.own")
    assert roots[0].objects().keys() > MOVED


@pytest.mark.wide
@pytest.mark.parametrize(("writes", "rewritten"), [(1, 1), (2, 1), (2, 0), (3, 1), (3, 0)])
def test_one_record_is_enough_after_opentofu_has_dropped_the_other(roots, writes, rewritten):
    ids = cut_short(roots, writes)
    rewrite_with_tofu(roots[rewritten])
    roots[1 - rewritten].run("plan", "-detailed-exitcode")
    assert_moved(roots, ids)


@pytest.mark.wide
@pytest.mark.parametrize("side", [0, 1])
def test_an_object_that_opentofu_has_renamed_is_not_guessed_at(roots, side):
    cut_short(roots, 2)
    beside(roots[side], "tofu").run("state", "mv", "module.app", "module.other")
    states = [root.state() for root in roots]
    assert "what looks like module.app.terraform_data." in roots[1 - side].refused("plan")
    assert [root.state() for root in roots] == states


@pytest.mark.wide
def test_a_destination_that_was_taken_meanwhile_is_left_to_the_user(roots):
    old, new = roots
    ids = cut_short(roots, 1)
    new.apply()
    assert "now has another object at module.app" in old.refused("apply", "-auto-approve")
    assert "Abandoned the move" in old.run("state", "finish-mv", "-abandon").stdout
    assert ids < set(ids_in(old.state()).values()) and not record_in(old.state())
    assert "no unfinished move" in old.run("state", "finish-mv").stdout


@pytest.mark.wide
def test_a_move_with_a_third_root_waits(roots):
    old, new = roots
    ids = cut_short(roots, 1)
    old.write("", "../third/main.tf")
    assert "Another move is unfinished" in old.refused("state", "mv", "-to=../third", "module.app")
    assert dies(new, "writes", 2, "state", "mv", "-to=../third", "terraform_data.own")
    assert "third root" in old.refused("plan")
    new.run("state", "finish-mv"), old.run("state", "finish-mv")
    assert_moved(roots, ids)


@pytest.mark.parametrize("damage", [{"lineage": None}, {"folder": "a\0"}])
def test_a_damaged_record_is_refused(roots, damage):
    cut_short(roots, 1)
    state = roots[0].state()
    state["madang"]["transfer"]["source"] |= damage
    assert "is damaged" in roots[0].write(json.dumps(state), "terraform.tfstate").refused("plan")


@pytest.mark.wide
def test_both_roots_can_finish_at_once(copy_roots):
    for _ in range(5):
        ids = cut_short(roots := copy_roots(), 2)
        for process in [root.start("plan", "-detailed-exitcode", "-lock-timeout=20s") for root in roots]:
            said = process.communicate()
            assert process.returncode == 0, said
        assert_moved(roots, ids)


@pytest.mark.wide
def test_a_kill_at_every_change_to_a_file(peer_env, tmp_path):
    """Half of the commands that finish the move are killed too, at seeded moments."""
    generator, finished = random.Random(17), 0
    origin, _ = two_roots(tmp_path / "origin", peer_env, is_new_applied=False)
    before = ids_in(origin.state())
    ids = {before[address] for address in MOVED}
    for number in count():
        folder = shutil.copytree(tmp_path / "origin", tmp_path / str(number))
        old, new = roots = [Engine("madang", folder / name, peer_env) for name in ("old", "new")]
        if not dies(old, "effects", number, *MOVE):
            break
        if generator.random() < 0.5:
            dies(generator.choice(roots), "effects", generator.randrange(25), "state", "pull")
        first, second = (set(read_by_tofu(root).values()) for root in roots)
        assert set(before.values()) <= first | second, number
        recorded = [root for root in roots if has_record(root)]
        assert len(recorded) == 2 or not first & second, number
        if recorded:
            generator.choice(recorded).run("plan")
            finished += 1
        elif ids <= first:
            old.run(*MOVE)
        assert_moved(roots, ids)
        assert read_by_tofu(old).keys() == {"terraform_data.stays"} and read_by_tofu(new).keys() == MOVED
    print(f"{number} kills, of which {finished} left a move to finish")
    assert finished > 10
