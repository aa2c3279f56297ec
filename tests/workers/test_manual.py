"""The samples of docs/workers.md, with the tests' server in place of the one that they name."""

import re
import shlex
import sys

from tests.support.engines import Engine
from tests.support.manual import commands, samples


def test_the_samples(team):
    team.units(**{"live/net": {}, "live/gpu/vm": {}})
    team.environment["TEMPORAL_ADDRESS"] = team.temporal.address
    team.worker("--slots=1", MADANG_POOL="default", pool=None)
    live, found = Engine("madang", team.tree / "live", team.environment), {}

    def here(text):
        text = text.replace("temporal.example.com:7233", team.temporal.address)
        return re.sub(r"\d{8}-\d{6}-\w{6}|\b[0-9a-f]{20}\b", lambda match: found[len(match[0])], text)

    for sample in samples("docs/workers.md"):
        if sample.language == "python":
            team.units(**{"live/net": {"value": "python"}})
            Engine(sys.executable, team.tree, team.environment).run("-c", here(sample.text))
            assert "python" in [item["value"] for item in team.objects().values()]
            team.units(**{"live/net": {"value": "approved"}})
        for words in (shlex.split(here(it.line))[1:] for it in commands(sample) if not it.line.startswith("pip ")):
            if words[0] == "worker":
                team.worker(*words[1:], pool=None)
            elif "--wait-for-approval" in words:
                waiting = live.run(*words, status=3).stderr
                found = {len(word): word for word in re.search(r"runs approve (\S+) (\w+)", waiting).groups()}
            else:
                live.run(*words)
    assert sorted(item["value"] for item in team.objects().values()) == ["", "approved"]
