"""`base64gzip` gives OpenTofu's bytes for seeded texts of many sizes and kinds."""

import json
import random

import pytest

from tests.support.engines import Engine

PACKED = 'output "packed" { value = { for name in fileset("in", "*") : name => base64gzip(file("in/${name}")) } }'


def skewed(chance, size):
    """Steep odds give codes that reach their limit of length, and flat ones give ties."""
    count, slope = chance.randint(1, 127), chance.choice([1, 1.1, 1.6])
    return bytes(chance.choices(range(count), [slope**-at for at in range(count)], k=size))


def words(chance, size):
    known = [skewed(chance, chance.randint(1, 12)) for _ in range(chance.randint(2, 200))]
    return b"".join(chance.choices(known, k=size // 6))


def copies(chance, size):
    """Repeats whose lengths and distances lie at the encoder's limits."""
    data = skewed(chance, 20)
    while len(data) < size:
        distance = chance.choice([1, 4_096, 4_097, 32_768, 32_769, chance.randint(1, len(data))])
        length = chance.choice([3, 4, 5, 15, 16, 127, 128, 258, 259])
        data += (data[-distance:][:length] * length)[:length] + bytes([chance.randrange(128)])
    return data


@pytest.mark.parametrize("make", [skewed, words, copies])
def test_the_bytes_are_the_same(make, peer_env, tmp_path):
    chance = random.Random(make.__name__)
    texts = [make(chance, size) for size in [*(int(2 ** chance.uniform(0, 14)) for _ in range(60)), 70_000, 140_000]]
    results = []
    for program in ("madang", "tofu"):
        engine = Engine(program, tmp_path / program, peer_env).write(PACKED)
        (tmp_path / program / "in").mkdir()
        for at, text in enumerate(texts):
            (tmp_path / program / "in" / str(at)).write_bytes(text)
        engine.apply()
        results.append(json.loads(engine.run("output", "-json").stdout)["packed"]["value"])
    assert len(results[0]) == len(texts)
    assert results[0] == results[1]
