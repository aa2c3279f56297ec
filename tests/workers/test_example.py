import shutil
import sys

from tests.support.engines import Engine
from tests.support.manual import ROOT
from tests.workers.cluster import PREFIX


def test_the_example_comes_up_with_one_command(tmp_path, peer_env):
    folder = shutil.copytree(ROOT / "examples/workers", tmp_path / "workers")
    environment = peer_env | {"PATH": f"{PREFIX / 'bin'}:{peer_env['PATH']}"}
    lines = Engine(sys.executable, folder, environment).run("up.py", "--once").stdout.splitlines()
    made = {line.split()[0]: line.split()[-1] for line in lines if "(local-exec): Made in" in line}
    assert made == {"[network]": "default.", "[gpu/trainer]": "lab.", "[gpu/notebook]": "lab."}
