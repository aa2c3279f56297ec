"""Logging in, to a real sshd unless a test says otherwise."""

import asyncio
from base64 import b64encode

import pytest

from madang._base.diagnostics import DiagnosticError
from tests.support.ports import free_port
from tests.support.sshd import USER

pytestmark = pytest.mark.wide

pytestmark = pytest.mark.filterwarnings("ignore:DSA is deprecated")
SOON = "2s"


def test_keys_as_people_store_them(direct, ssh_host):
    for key in (
        ssh_host.key("rsa"),
        "\ufeff" + ssh_host.key("user").replace("\n", "\r\n"),
        f"\n{ssh_host.key('user').strip()}",
    ):
        assert direct.run("echo $USER", private_key=key) == [USER]


def test_a_certificate_admits_a_key_that_is_refused_alone(direct, ssh_host):
    key = ssh_host.key("certified")
    assert direct.run("echo in", private_key=key, certificate=ssh_host.key("certified-cert.pub")) == ["in"]
    with pytest.raises(DiagnosticError, match="login was refused"):
        direct.run("true", private_key=key, timeout=SOON)


def test_host_key_is_the_key_or_its_authority(direct, ssh_host):
    assert direct.run("echo in", host_key=ssh_host.key("host.pub")) == ["in"]
    with ssh_host.sshd(f"HostCertificate {ssh_host.folder}/host-cert.pub") as port:
        for name in ("authority.pub", "host.pub"):
            assert direct.run("echo in", port=port, host_key=ssh_host.key(name)) == ["in"]
        for host, name in (("127.0.0.1", "stranger.pub"), ("localhost", "authority.pub")):
            with pytest.raises(DiagnosticError, match="its host key is neither"):
                direct.run("true", host=host, port=port, host_key=ssh_host.key(name), timeout=SOON)


def test_the_agent_logs_in_with_the_preferred_key_and_is_forwarded_on_request(direct, ssh_host, monkeypatch):
    (direct.folder / "mine.pub").write_text(ssh_host.key("user.pub"))
    with ssh_host.agent("stranger", "certified", "bastion", "user") as env, ssh_host.sshd("MaxAuthTries 1") as strict:
        assert "keys/stranger" in direct.run("ssh-add -l", env=env, agent=True)[0]
        assert direct.run("echo $SSH_AUTH_SOCK.", env=env) == ["."]
        assert direct.run("echo $SSH_AUTH_SOCK.", env=env, agent=False) == ["."]
        for identity in ("keys/user", "user", "mine"):
            assert direct.run("echo in", env=env, port=strict, private_key="", agent_identity=identity) == ["in"]
        monkeypatch.setenv("SSH_AUTH_SOCK", env["SSH_AUTH_SOCK"])
        with pytest.raises(DiagnosticError, match="login was refused"):
            direct.run("true", private_key="", timeout=SOON)


def test_the_users_ssh_folder_is_not_read(direct, ssh_host, monkeypatch):
    folder = direct.folder / ".ssh"
    folder.mkdir()
    (folder / "config").write_text("Port not-a-number\n")
    (folder / "ca-bundle.crt").write_text("nonsense")
    (folder / "id_ed25519").write_text(ssh_host.key("user"))
    monkeypatch.setenv("HOME", str(direct.folder))
    with pytest.raises(DiagnosticError, match="login was refused"):
        direct.run("true", private_key="", timeout=SOON)


def test_it_waits_for_a_machine_that_boots(direct, ssh_host):
    port = free_port()

    async def boot():
        work = asyncio.create_task(direct.start("remote-exec", {"inline": ("echo in",)}, port=port))
        while len(direct.lines) < 2 and not work.done():
            await asyncio.sleep(0.05)
        with ssh_host.sshd(port=port):
            await work

    asyncio.run(boot())
    assert direct.lines[-2:] == ["Connected!", "in"]


def test_a_bastion_has_its_own_keys(direct, ssh_host, port):
    with ssh_host.sshd(f"PermitOpen 127.0.0.1:{port}", "MaxSessions 0", host_key="bastion") as bastion_port:
        route = {"bastion_host": "127.0.0.1", "bastion_port": bastion_port, "host_key": ssh_host.key("host.pub")}
        keys = {"bastion_host_key": ssh_host.key("bastion.pub"), "bastion_private_key": ssh_host.key("rsa")}
        assert direct.run("echo in", **route, **keys) == ["in"]
        with pytest.raises(DiagnosticError, match=r"the bastion .* its host key is neither"):
            direct.run("true", **route, bastion_host_key=ssh_host.key("stranger.pub"), timeout=SOON)


def test_an_http_proxy(direct, port):
    requests = []

    async def copy(reader, writer):
        while data := await reader.read(1 << 16):
            writer.write(data)
        writer.close()

    async def serve(reader, writer):
        requests.append(await reader.readuntil(b"\r\n\r\n"))
        if b64encode(b"me:p@ss") not in requests[-1]:
            writer.write(b"HTTP/1.1 407 Who\r\n\r\n")
            writer.close()
            return
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n" + await far_reader.readline())
        await asyncio.gather(copy(reader, far_writer), copy(far_reader, writer))

    async def through(**settings):
        async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
            proxy = {"proxy_host": "127.0.0.1", "proxy_port": server.sockets[0].getsockname()[1]}
            await direct.start("remote-exec", {"inline": ("echo in",)}, **proxy, proxy_user_name="me", **settings)

    asyncio.run(through(proxy_user_password="p@ss", bastion_host="127.0.0.1"))
    assert direct.lines[-1] == "in" and "p@ss" not in str(direct.lines)
    assert [request.split()[:2] for request in requests] == [[b"CONNECT", f"127.0.0.1:{port}".encode()]]
    with pytest.raises(DiagnosticError, match="status 407"):
        asyncio.run(through(proxy_user_password="wrong", timeout=SOON))


@pytest.mark.parametrize(
    ("answer", "cause"), [(b"HTTP/1.1 2", "no complete answer"), (b"SSH\n\n", "not answer in HTTP")]
)
def test_a_proxy_that_gives_no_http_answer(direct, answer, cause):
    async def serve(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(answer)
        writer.close()

    async def through():
        async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
            proxy = {"proxy_host": "127.0.0.1", "proxy_port": server.sockets[0].getsockname()[1]}
            await direct.start("remote-exec", {"inline": ("true",)}, **proxy, timeout=SOON)

    with pytest.raises(DiagnosticError, match=cause):
        asyncio.run(through())


def on_asyncssh_server(direct, method, **settings):
    """An in-process asyncssh server, since an unprivileged sshd cannot check passwords. Returns its commands."""
    import asyncssh

    commands = []

    class Server(asyncssh.SSHServer):
        def password_auth_supported(self):
            return method == "password"

        def validate_password(self, username, password):
            return password == "hunter2"

        def kbdint_auth_supported(self):
            return method == "keyboard-interactive"

        def get_kbdint_challenge(self, username, lang, submethods):
            return "", "", "", [("Kennwort:", False)]

        def validate_kbdint_response(self, username, responses):
            return list(responses) == ["hunter2"]

    async def pretend(process):
        commands.append((process.command, process.term_type))
        if process.command.startswith("scp"):
            process.stdout.write("\0\0\0")
            await process.stdin.read()
        process.exit(0)

    async def run():
        keys = [asyncssh.generate_private_key("ssh-ed25519")]
        options = {"server_factory": Server, "server_host_keys": keys, "process_factory": pretend}
        async with asyncssh.listen("127.0.0.1", 0, **options) as server:
            await direct.start("remote-exec", {"inline": ("true",)}, port=server.get_port(), **settings)

    asyncio.run(run())
    return commands


@pytest.mark.parametrize("method", ["password", "keyboard-interactive"])
def test_passwords_on_an_asyncssh_server(direct, method):
    assert on_asyncssh_server(direct, method, password="hunter2")
    with pytest.raises(DiagnosticError, match="login was refused") as caught:
        on_asyncssh_server(direct, method, password="hunter3", private_key="", timeout=SOON)
    assert "hunter" not in f"{caught.value} {direct.lines}"


def test_commands_for_windows_on_an_asyncssh_server(direct):
    settings = {"password": "hunter2", "target_platform": "windows"}
    commands = on_asyncssh_server(direct, "password", script_path="C:\\a & b\\x.cmd", **settings)
    assert commands[:2] == [('scp -t "C:/a & b/x.cmd"', None), ('"C:/a & b/x.cmd"', None)]
    with pytest.raises(DiagnosticError, match="cannot hold a double quote"):
        on_asyncssh_server(direct, "password", script_path="%TEMP%/x.cmd", **settings)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"type": "winrm"}, "not supported"),
        ({"type": "telnet"}, "type must be ssh"),
        ({"host": ""}, "host is empty"),
        ({"host": "127.0.0.1\n"}, "trimspace"),
        ({"port": 70000}, "at most 65535"),
        ({"target_platform": "linux"}, "unix or windows"),
        ({"private_key": "keys/id_rsa"}, r"Read a file with file\(\)"),
        ({"host_key": "nonsense"}, "text of a public key"),
        ({"agent": True}, "SSH_AUTH_SOCK"),
        ({"proxy_host": "127.0.0.1"}, "needs a proxy_port"),
        ({"proxy_host": "127.0.0.1", "proxy_scheme": "https", "proxy_user_password": "p@ss"}, "unencrypted"),
    ],
)
def test_mistaken_settings_fail_before_any_attempt(direct, settings, message):
    with pytest.raises(DiagnosticError, match=message):
        direct.run("true", **settings)
    assert not direct.lines


def test_unusable_keys_are_named_but_not_quoted(direct, ssh_host):
    for name, text in (
        ("private_key", ssh_host.key("locked")),
        ("private_key", ssh_host.key("user")[:200]),
        ("private_key", ssh_host.key("user.pub")),
        ("certificate", ssh_host.key("user.pub")),
        ("certificate", ssh_host.key("certified-cert.pub")),
    ):
        with pytest.raises(DiagnosticError, match=f"{name} must be the text of") as caught:
            direct.run("true", **{name: text})
        assert text[40:60] not in str(caught.value)
