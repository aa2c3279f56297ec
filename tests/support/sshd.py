"""A real OpenSSH server on loopback, with an account that exists only for it."""

import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from tests.support import toolchain
from tests.support.ports import free_port
from tests.support.waiting import wait_until

USER = "tester"
_NOBODY = 65534


class SshHost:
    """Keys, the account and its home folder. nss_wrapper shows the account to sshd, so /etc stays as it is."""

    def __init__(self, folder):
        self.folder, self.home, self.prefix = folder, folder / "home", toolchain.OPENSSH
        self._ids = (os.getuid(), os.getgid())
        self._identity = {}
        if os.getuid() == 0:
            # As root, sshd needs a system account and /var/empty. Another user may be unable to reach the checkout.
            self._ids, self._identity = (_NOBODY, _NOBODY), {"user": _NOBODY, "group": _NOBODY, "extra_groups": []}
            self.prefix = folder / "openssh"
            for part in ("bin", "lib", "libexec"):
                shutil.copytree(toolchain.OPENSSH / part, self.prefix / part, symlinks=True)
        self.home.mkdir()
        for path in (folder, self.home):
            os.chown(path, *self._ids)
        uid, gid = self._ids
        (folder / "passwd").write_text(f"{USER}:x:{uid}:{gid}::{self.home}:/bin/sh\n")
        (folder / "group").write_text(f"{USER}:x:{gid}:\n")
        for name in ("host", "bastion", "authority", "user", "certified", "stranger"):
            self.tool("ssh-keygen", "-t", "ed25519", "-N", "", "-C", f"keys/{name}", "-f", name)
        self.tool("ssh-keygen", "-t", "rsa", "-b", "2048", "-m", "PEM", "-N", "", "-f", "rsa")
        self.tool("ssh-keygen", "-t", "ed25519", "-N", "a passphrase", "-f", "locked")
        self.tool("ssh-keygen", "-s", "authority", "-I", "user", "-n", USER, "certified.pub")
        self.tool("ssh-keygen", "-s", "authority", "-I", "host", "-h", "-n", "127.0.0.1", "host.pub")
        (folder / "authorized").write_text(self.key("user.pub") + self.key("rsa.pub"))

    def key(self, name):
        return (self.folder / name).read_text()

    def tool(self, name, *words, env=None):
        options = {"cwd": self.folder, "env": env or {}, "capture_output": True, **self._identity}
        subprocess.run([self.prefix / "bin" / name, *words], check=True, **options)

    def workspace(self):
        """A new folder that the account can write to."""
        path = Path(mkdtemp(dir=self.home))
        os.chown(path, *self._ids)
        return path

    @contextmanager
    def _running(self, name, *words, **options):
        with subprocess.Popen([self.prefix / "bin" / name, *words], **options, **self._identity) as process:
            try:
                yield process
            finally:
                process.terminate()

    @contextmanager
    def sshd(self, *settings, port=None, host_key="host"):
        """Yields the port."""
        port, folder = port or free_port(), self.folder
        log = self.workspace() / "log"
        settings = [
            *settings,
            f"ListenAddress 127.0.0.1:{port}",
            f"HostKey {folder / host_key}",
            f"AuthorizedKeysFile {folder}/authorized",
            f"TrustedUserCAKeys {folder}/authority.pub",
            f"SshdSessionPath {self.prefix}/libexec/sshd-session",
            f"SshdAuthPath {self.prefix}/libexec/sshd-auth",
            f"SetEnv PATH={self.prefix}/bin:/usr/bin:/bin",
            "PidFile none",
            "StrictModes no",
            "PerSourcePenalties no",
            "PasswordAuthentication no",
            "KbdInteractiveAuthentication no",
        ]
        environment = {
            "LD_PRELOAD": str(self.prefix / "lib/libnss_wrapper.so"),
            "NSS_WRAPPER_PASSWD": str(folder / "passwd"),
            "NSS_WRAPPER_GROUP": str(folder / "group"),
        }
        words = ["-D", "-f", os.devnull, "-E", log, *(f"-o{setting}" for setting in settings)]
        with self._running("sshd", *words, env=environment, cwd=folder) as process:
            wait_until(lambda: process.poll() is not None or (log.exists() and "listening" in log.read_text()))
            assert process.poll() is None, log.read_text()
            yield port

    @contextmanager
    def agent(self, *keys):
        """Yields the environment that leads to it."""
        path = self.workspace() / "agent"
        with self._running("ssh-agent", "-D", "-a", path, env={}, cwd=self.folder, stdout=subprocess.DEVNULL):
            wait_until(path.exists)
            environment = {"SSH_AUTH_SOCK": str(path)}
            self.tool("ssh-add", *keys, env=environment)
            yield environment


@contextmanager
def ssh_host():
    assert toolchain.has_programs(toolchain.OPENSSH), (
        "OpenSSH is missing from the test toolchain. Run `make toolchain`."
    )
    # Not pytest's folder, which is closed to other users and too long for a socket's name.
    with TemporaryDirectory(prefix="sshd", dir="/tmp") as folder:
        yield SshHost(Path(folder))
