"""Each line under expressions/ has the peer's value and type, or with "! " before it is refused by both."""

import json
import re
from decimal import Decimal
from pathlib import Path

import pytest

from tests.support.engines import Engine

FILES = sorted(Path(__file__).parent.glob("expressions/*.txt"))


def lines_of(path):
    return [line for line in path.read_text().split("\n") if line.strip() and not line.startswith("#")]


def as_outputs(expressions):
    return "".join(f'output "e{at}" {{\n  value = [{text}]\n}}\n' for at, text in enumerate(expressions))


@pytest.fixture(params=FILES, ids=lambda path: path.stem)
def cases(request, peer_env, tmp_path):
    peer = "terraform" if request.param.stem == "terraform" else "tofu"
    return lines_of(request.param), [Engine(program, tmp_path / program, peer_env) for program in ("madang", peer)]


def test_values_and_types_agree(cases):
    lines, engines = cases
    valid = [line for line in lines if not line.startswith("! ")]
    results = []
    for engine in engines:
        engine.write(as_outputs(valid).encode()).apply()
        outputs = json.loads(engine.run("output", "-json").stdout, parse_float=Decimal)
        results.append({text: outputs[f"e{at}"] for at, text in enumerate(valid)})
    assert results[0] == results[1]


@pytest.mark.wide
def test_refusals_agree(cases):
    lines, engines = cases
    for engine in engines:
        accepted = {f"e{at}.tf": line[2:] for at, line in enumerate(lines) if line.startswith("! ")}
        for name, text in accepted.items():
            engine.write(f'output "{name[:-3]}" {{\n  value = [{text}]\n}}\n'.encode(), name)
        # A run reports only the earliest kind of mistake, so take away the files that it blames and go again.
        while accepted:
            errors = engine.attempt("plan", "-input=false", "-no-color").stderr
            blamed = accepted.keys() & set(re.findall(r"\be\d+\.tf\b", errors))
            assert blamed, f"{engine.program} accepts {list(accepted.values())}\n{errors}"
            for name in blamed:
                engine.write(None, name)
                del accepted[name]
