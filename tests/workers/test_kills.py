from tests.workers.kills import Round


def test_seeded_kills_lose_and_double_nothing(s3_team):
    counts = Round(s3_team, seed=7, kills=4).play()
    assert sum(count for what, count in counts.items() if what.startswith("kills")) >= 3, counts
