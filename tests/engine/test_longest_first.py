"""When more is ready than may run, the longest remaining path starts first."""

from madang._engine.walk.events import Progress, Stage, Step
from madang._operations.perform import perform
from madang._operations.requests import ApplyRequest, OperationSettings
from madang._operations.services import Services
from madang._render.style import Style
from madang._render.text.live import LiveProgress
from tests.support.shelf import item

APPLY = ("apply", "-auto-approve", "-parallelism=1")
FLEET = item("vm", more="count = 4\n seconds = count.index == 3 ? 0.6 : 0", own_name='"vm${count.index}"')


def test_with_no_earlier_run_the_most_steps(shelf):
    calls = shelf.set_up(item("a") + item("y") + item("z", more="depends_on = [shelf_item.y]")).calls(*APPLY)
    assert calls == ["create y", "create a", "create z"]


def test_what_was_slow_before_and_a_damaged_cache(shelf, tmp_path):
    assert shelf.set_up(FLEET).calls(*APPLY)[-1] == "create vm3"
    shelf.run("destroy", "-auto-approve")
    assert shelf.calls(*APPLY)[0] == "create vm3"
    shelf.run("destroy", "-auto-approve")
    for file in tmp_path.glob(".cache/madang/*/durations/*"):
        assert b"vm" not in file.read_bytes()[4:]
        file.write_bytes(b"damaged")
    assert shelf.calls(*APPLY)[-1] == "create vm3"


def test_the_time_left(shelf):
    def apply():
        events = []
        settings = OperationSettings(folder=shelf.folder, launch_folder=shelf.folder, environment=shelf.environment)
        plan = perform(ApplyRequest(settings=settings), Services(emit=events.append)).planned.plan
        shelf.run("destroy", "-auto-approve")
        return plan, [event for event in events if isinstance(event, Progress)]

    shelf.set_up(FLEET)
    assert {event.seconds_left for event in apply()[1]} == {None}
    plan, events = apply()
    assert events[0].seconds_left > 0.3 > events[-1].seconds_left
    live = LiveProgress(plan, Style())
    live.note(Progress(Step.CREATE, Stage.STARTED, events[0].address, seconds_left=125.5))
    assert "about 2m" in live.lines()[0]
