"""madang's command line, which gives itself SIGKILL at a chosen moment.

python dying.py writes N WORDS...   once it has stored N states
python dying.py effects N WORDS...  after N changes to files or requests that change a bucket, just before the next
"""

import os
import signal
import sys
from itertools import count

from madang._cli.main import run
from madang._state.manager import StateManager

_FILE_EVENTS = ("os.rename", "os.link", "os.truncate", "os.remove")


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def after_writes(number):
    store, written = StateManager.replace, count(1)

    def store_and_count(*given):
        store(*given)
        if next(written) == number:
            die()

    StateManager.replace = store_and_count


def after_effects(number):
    done = count()

    def notice(event, given):
        is_request = event == "http.client.send" and isinstance(given[1], bytes)
        is_effect = given[1].startswith((b"PUT ", b"DELETE ")) if is_request else event in _FILE_EVENTS
        if is_effect and next(done) == number:
            die()

    sys.addaudithook(notice)


if __name__ == "__main__":
    sys.dont_write_bytecode = True
    {"writes": after_writes, "effects": after_effects}[sys.argv.pop(1)](int(sys.argv.pop(1)))
    run()
