import subprocess

import libvirt
import pytest

from tests.providers.hypervisors.libvirt.daemon import running_daemon
from tests.providers.hypervisors.libvirt.projects import Project, definition, real_domain
from tests.support.web_server import WebServer, write_certificate


@pytest.fixture(scope="session")
def _daemon():
    libvirt.registerErrorHandler(lambda *_: None, None)
    with running_daemon() as started:
        yield started


@pytest.fixture
def daemon(_daemon):
    """The real libvirtd, with nothing defined."""
    yield _daemon
    _daemon.clear()


@pytest.fixture(scope="session")
def _more_daemons(_daemon):
    with running_daemon() as other, running_daemon(_daemon.uuid) as clone:
        yield {"other": other, "clone": clone}


@pytest.fixture
def other(request, _more_daemons):
    """A second host, with the first one's name. Given "clone" as a parameter, it has its UUID too."""
    yield (started := _more_daemons[getattr(request, "param", "other")])
    started.clear()


@pytest.fixture
def environment(tmp_path):
    return {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path / "cache"), "TMPDIR": str(tmp_path)}


@pytest.fixture
def project(tmp_path, environment):
    """It has no host until a test gives it one."""
    return Project("madang", tmp_path / "project", environment)


@pytest.fixture
def real(project, daemon):
    return project.on(daemon.uri)


@pytest.fixture
def change(real, daemon):
    """Applies a stopped VM with these lines, and returns its definition."""

    def apply(*lines, beside=""):
        real.write(beside + real_domain("vm", "running = false", *lines)).apply()
        real.assert_settled()
        return definition(daemon.api.lookupByName("vm"))

    return apply


@pytest.fixture(scope="session")
def image(tmp_path_factory):
    """A qcow2 image of a 64 MiB disk, with a little data."""
    path = tmp_path_factory.mktemp("images") / "image.qcow2"
    subprocess.run(["qemu-img", "create", "-q", "-f", "qcow2", path, "64M"], check=True)
    subprocess.run(["qemu-io", "-c", "write -q -P 7 1M 1M", path], check=True)
    return path


@pytest.fixture
def web(tmp_path, environment):
    environment["SSL_CERT_FILE"] = str(certificate := write_certificate(tmp_path / "web.pem"))
    with WebServer(certificate) as server:
        yield server
