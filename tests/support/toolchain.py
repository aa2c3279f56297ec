"""The reference engines and real providers that the tests run. `make toolchain` installs them."""

import asyncio
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2] / ".toolchain"
BIN = ROOT / "env" / "bin"
MIRROR = ROOT / "mirror"
HOSTS = ("registry.opentofu.org", "registry.terraform.io")
PROVIDERS = {
    "archive": "2.8.0",
    "aws": "6.46.0",
    "azurerm": "4.74.0",
    "cloudinit": "2.4.0",
    "consul": "2.23.0",
    "external": "2.4.0",
    "helm": "3.1.2",
    "http": "3.6.0",
    "kubernetes": "3.1.0",
    "local": "2.9.0",
    "null": "3.3.0",
    "random": "3.9.0",
    "time": "0.14.0",
    "tls": "4.3.0",
}
_SPECS = [
    "opentofu==1.11.5",
    "terraform==1.15.5",
    "terragrunt==1.0.6",
    "jq==1.8.2",
    *(f"terraform-provider-{name}=={version}" for name, version in PROVIDERS.items()),
]
_STAMP = ROOT / "installed"
OPENSSH = ROOT / "openssh"
ACTIONLINT = ROOT / "actionlint"
_PROGRAMS = {OPENSSH: ["openssh==10.5p1", "nss_wrapper==1.1.16"], ACTIONLINT: ["actionlint==1.7.12"]}
TF_VENV = ROOT / "tf"
_TF_PACKAGES = ["tf==1.2.0", "protobuf==5.29.6", "grpcio==1.86.1", "cryptography==51.0.1"]


def is_installed():
    return _STAMP.exists() and _STAMP.read_text().split() == _SPECS


def has_programs(prefix):
    stamp = prefix.with_name(f"{prefix.name}-installed")
    return stamp.exists() and stamp.read_text().split() == _PROGRAMS[prefix]


def provider_executable(name):
    (path,) = (MIRROR / HOSTS[0] / "hashicorp" / name / PROVIDERS[name]).glob("*/terraform-provider-*")
    return path


def write_cli_config(path, *mirrors):
    """A CLI configuration with these mirrors only, so that no engine asks a registry."""
    blocks = "".join(f'  filesystem_mirror {{\n    path = "{mirror}"\n  }}\n' for mirror in mirrors)
    path.write_text(f"provider_installation {{\n{blocks}}}\n")
    return path


def offline_environment(home, cache):
    path = [str(Path(sys.executable).parent), str(BIN), os.environ.get("PATH", os.defpath)]
    return {
        "PATH": os.pathsep.join(path),
        "HOME": str(home),
        "LANG": "C.UTF-8",
        "XDG_CACHE_HOME": str(cache),
        "TF_CLI_CONFIG_FILE": str(write_cli_config(home / "cli.tfrc", MIRROR)),
        "TF_IN_AUTOMATION": "1",
        "CHECKPOINT_DISABLE": "1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "ARM_USE_MSI": "false",
        "ARM_USE_CLI": "false",
        "TG_NON_INTERACTIVE": "true",
        "TG_NO_AUTO_PROVIDER_CACHE_DIR": "true",
    }


async def _install_packages(specs, prefix):
    import rattler

    records = await rattler.solve(
        ["conda-forge"],
        specs,
        gateway=rattler.Gateway(cache_dir=ROOT / "cache" / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=ROOT / "cache" / "packages", show_progress=False)


async def _install_programs(prefix):
    stamp = prefix.with_name(f"{prefix.name}-installed")
    stamp.unlink(missing_ok=True)
    print(f"Installing {_PROGRAMS[prefix][0]} from conda-forge into {prefix}")
    await _install_packages(_PROGRAMS[prefix], prefix)
    stamp.write_text("\n".join(_PROGRAMS[prefix]))


def install_venv(folder, packages):
    """Packages from PyPI that cannot share our own environment."""
    stamp = folder / "installed"
    if not stamp.exists() or stamp.read_text().split() != packages:
        print(f"Installing {packages[0]} into {folder}")
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
        subprocess.run([folder / "bin/python", "-m", "pip", "install", "-q", *packages], check=True)
        stamp.write_text("\n".join(packages))


async def _install():
    _STAMP.unlink(missing_ok=True)
    await _install_packages(_SPECS, ROOT / "env")
    shutil.rmtree(MIRROR, ignore_errors=True)
    for host in HOSTS:
        shutil.copytree(ROOT / "env/plugins/registry.terraform.io", MIRROR / host, copy_function=os.link)
    _STAMP.write_text("\n".join(_SPECS))


if __name__ == "__main__" and not is_installed():
    print(f"Installing the peers and providers from conda-forge into {ROOT} (about 2.5 GB)")
    asyncio.run(_install())
if __name__ == "__main__":
    for missing in [prefix for prefix in _PROGRAMS if not has_programs(prefix)]:
        asyncio.run(_install_programs(missing))
    install_venv(TF_VENV, _TF_PACKAGES)
    # py-rattler's threads sometimes crash the interpreter while it shuts down.
    sys.stdout.flush()
    os._exit(0)
