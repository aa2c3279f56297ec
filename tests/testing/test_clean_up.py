"""Whatever ends a test, its objects are destroyed or their state is saved."""

import json
import signal
import time

THINGS = """
    resource "scripted_thing" "first" { name = "first" }
    resource "scripted_thing" "second" {
      name  = "second"
      value = scripted_thing.first.id
    }
"""
TWO_RUNS = 'run "one" {}\nrun "two" {}\n'


def set_up(madang, tests=TWO_RUNS, main=THINGS):
    return madang.write(main).write(tests, "main.tftest.hcl").init()


def saved_names(madang, name="errored_test.tfstate"):
    return [resource["name"] for resource in json.loads(madang.read(name))["resources"]]


def test_a_failed_apply_is_cleaned_up(scripted, madang):
    set_up(madang)
    scripted.steer("partial_create:second")
    assert 'run "two"... skip' in madang.run("test", status=1).stdout
    assert scripted.calls() == ["create first", "create second", "delete second", "delete first"]
    assert not list(madang.folder.glob("*.tfstate"))


def test_a_refresh_that_fails_does_not_keep_objects_alive(scripted, madang):
    set_up(madang)
    scripted.steer("fail_read:first")
    madang.run("test", status=1)
    assert scripted.calls("delete") == ["delete second", "delete first"]


def test_what_cannot_be_destroyed_is_named_and_never_saved_over_earlier_leftovers(scripted, madang):
    set_up(madang).write("earlier", "errored_test.tfstate")
    scripted.steer("fail_delete:first")
    assert "errored_test.2.tfstate: - scripted_thing.first" in madang.refused("test")
    assert madang.read("errored_test.tfstate") == "earlier"
    assert saved_names(madang, "errored_test.2.tfstate") == ["first"]
    scripted.steer()
    madang.run("destroy", "-auto-approve", "-state=errored_test.2.tfstate")
    assert scripted.objects() == {}


def test_an_interrupt_skips_the_rest_and_cleans_up(scripted, madang):
    set_up(madang).write(TWO_RUNS, "next.tftest.hcl")
    scripted.steer("sleep_create:second")
    with madang.start("test") as process:
        scripted.wait_for("create second")
        process.send_signal(signal.SIGINT)
        out, err = process.communicate(timeout=60)
    assert process.returncode == 1
    assert "0 passed, 1 failed, 3 skipped" in out and "Interrupted" in err
    assert scripted.calls("delete") == ["delete first"] and scripted.objects() == {}


def test_a_second_interrupt_gives_up_and_saves_the_state(scripted, madang):
    set_up(madang)
    scripted.steer("sleep_delete:first")
    with madang.start("test") as process:
        scripted.wait_for("delete first")
        process.send_signal(signal.SIGINT)
        while "Stopping" not in process.stdout.readline():
            assert process.poll() is None
        time.sleep(0.3)
        assert process.poll() is None, "the first interrupt must let the clean-up go on"
        process.send_signal(signal.SIGINT)
        _, err = process.communicate(timeout=60)
    assert process.returncode == 1 and "- scripted_thing.first" in err
    assert saved_names(madang) == ["first"]


def test_the_real_state_is_neither_read_nor_written(scripted, madang):
    set_up(madang).apply()
    before, objects = madang.read("terraform.tfstate"), scripted.objects()
    madang.run("test")
    assert (madang.read("terraform.tfstate"), scripted.objects()) == (before, objects)
    assert scripted.calls("create").count("create first") == 2


def test_parallel_runs_with_plugins_all_clean_up(scripted, madang):
    runs = "".join(f'run "{key}" {{ state_key = "{key}" }}\n' for key in "abc")
    main = 'resource "random_pet" "name" {}\nresource "scripted_thing" "one" { name = random_pet.name.id }'
    assert set_up(madang, "test { parallel = true }\n" + runs, main).run("test").stderr == ""
    assert len(scripted.calls("delete")) == 3 and scripted.objects() == {}
