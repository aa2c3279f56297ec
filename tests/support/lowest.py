"""Installs madang at the lower bounds of its dependencies, and runs tests that use each. See `make test-lowest`."""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
VENV = ROOT / ".venv-lowest"
PINS = ROOT / "constraints-lowest.txt"
BACKENDS = "tests/state/backends"
HYPERVISORS = "tests/providers/hypervisors"
SERVER = "alembic argon2-cffi fastapi httptools jinja2 python-multipart sqlalchemy uvicorn"
# Each dependency, and tests that fail if it does not work.
TESTS = {
    "asyncssh": [
        "tests/engine/provisioners/test_connections.py",
        "tests/engine/provisioners/test_scripts_and_files.py",
    ],
    "azure-identity": [f"{BACKENDS}/test_azurerm.py"],
    "azure-storage-blob": [f"{BACKENDS}/test_azurerm.py"],
    "bcrypt": ["tests/language/eval/functions/test_results.py"],
    "boto3": [f"{BACKENDS}/test_s3.py", "tests/install/stores/test_buckets.py"],
    "certifi": ["tests/install/test_connections.py"],
    "cryptography": [
        "tests/install/test_signatures.py",
        "tests/state/test_encryption.py::test_remote_state_by_name_and_by_default",
    ],
    "google-cloud-storage": [f"{BACKENDS}/test_gcs.py", "tests/install/stores/test_buckets.py"],
    "google-re2": ["tests/peers/test_expressions.py::test_values_and_types_agree"],
    "grpcio": ["tests/providers/sdk/test_export.py::test_a_failed_create_leaves_its_object_in_the_peer_s_state"],
    "hpack": ["tests/providers/plugin/test_http2.py", "tests/providers/plugin/test_transports.py"],
    "httpx": [
        "tests/install/test_connections.py",
        f"{BACKENDS}/test_http.py",
        f"{HYPERVISORS}/proxmox/test_proxmox_released_state.py",
        f"{HYPERVISORS}/proxmox/test_proxmox_files.py::test_a_vm_from_files_that_the_same_apply_uploads",
    ],
    "kubernetes": [f"{BACKENDS}/test_kubernetes.py"],
    "libvirt-python": [f"{HYPERVISORS}/libvirt/test_domains.py::test_every_resource_passes_the_conformance_kit"],
    "lxml": [f"{HYPERVISORS}/libvirt/test_xslt.py"],
    "msgpack": ["tests/language/values/test_codecs.py"],
    "opentelemetry-exporter-otlp": ["tests/cli/test_timings.py"],
    "opentelemetry-sdk": ["tests/cli/test_timings.py"],
    "protobuf": ["tests/providers/plugin/test_calls.py"],
    "psycopg": [f"{BACKENDS}/test_pg.py"],
    "pycdlib": [f"{HYPERVISORS}/libvirt/test_volumes.py::test_a_cloudinit_disk_is_identified_by_its_inputs"],
    "pysequoia": ["tests/install/test_signatures.py"],
    "pyyaml": ["tests/peers/test_scenarios.py::test_scenario[core-yaml-scalars]"],
    "regex": ["tests/peers/test_expressions.py::test_values_and_types_agree"],
    **dict.fromkeys(SERVER.split(), ("tests/server/test_workspaces.py::test_the_forms",)),
    "temporalio": ["tests/workers/test_approval.py::test_a_stale_plan_is_not_applied"],
}
LEFT_OUT = [
    # It wants a silent standard error, and Google's client prints a notice beside an old grpcio.
    f"{BACKENDS}/test_gcs.py::test_the_default_credentials_of_gcloud",
    # It needs the protocol compiler, which needs the newest protobuf.
    "tests/providers/plugin/test_calls.py::test_generated_code_is_current",
]
# These extras come after the rest have been tested, as they need newer versions of it: kubernetes of PyYAML and
# certifi, and FastAPI of OpenTelemetry.
LAST = ("kubernetes", "server")


def versions(lines, operator):
    found = (re.fullmatch(rf"([\w.-]+)(?:\[\w+\])?(?:{operator}(\S+))?", line) for line in lines)
    return {match[1].lower(): match[2] for match in found}


def disagreements(bounds, pins):
    for name in sorted(bounds.keys() | TESTS.keys()):
        if not bounds.get(name) or bounds[name] != pins.get(name):
            yield f"{name}: pyproject.toml has >={bounds.get(name)}, and {PINS.name} has =={pins.get(name)}"
        if name not in TESTS:
            yield f"{name}: {Path(__file__).name} names no test of it"


def run(*command):
    if status := subprocess.call(command, cwd=ROOT):
        sys.exit(status)


def run_tests(names):
    tests = dict.fromkeys(test for name in names for test in TESTS[name])
    left_out = (f"--deselect={test}" for test in LEFT_OUT)
    # One worker for each file, which then starts its server once.
    run(VENV / "bin/pytest", "-q", "-n", "auto", "--dist", "loadfile", *left_out, *tests)


def main():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = {name: needs for name, needs in project["optional-dependencies"].items() if name != "dev"}
    bounds = versions([*project["dependencies"], *(need for needs in extras.values() for need in needs)], ">=")
    pins = versions([line for line in PINS.read_text().splitlines() if line and not line.startswith("#")], "==")
    if problems := list(disagreements(bounds, pins)):
        sys.exit("\n".join(problems))

    run(sys.executable, "-m", "venv", "--clear", VENV)
    install = (VENV / "bin/python", "-m", "pip", "install", "-q")
    late = versions([need for name in LAST for need in extras[name]], ">=")
    run(*install, "-c", PINS, "-e", f".[{','.join(extras.keys() - set(LAST))}]", "pytest", "pytest-xdist")
    run_tests(name for name in TESTS if name not in late)
    others = (
        line for line in (ROOT / "constraints.txt").read_text().splitlines() if line.split("==")[0].lower() not in late
    )
    (newest := VENV / "constraints.txt").write_text("\n".join(others))
    run(*install, "--no-warn-conflicts", "-c", newest, *(f"{name}=={pins[name]}" for name in late))
    run_tests(late)


if __name__ == "__main__":
    main()
