PYTHON ?= python3
BIN := .venv/bin
DEMO := .venv-demo/bin/madang -chdir=examples/quickstart
BOOT_TEST := tests/providers/hypervisors/libvirt/test_boot.py
OWN_TARGETS := --ignore tests/state/backends --ignore tests/providers/hypervisors --ignore tests/clouds --ignore tests/browser --ignore tests/install/stores --ignore tests/workers --ignore tests/server

.PHONY: test test-wide test-backends test-hypervisors test-clouds test-browser test-stores test-workers test-server test-lowest test-boot bench lint demo demo-server demo-workers toolchain services chromium temporal hypervisor-tools generate

test: toolchain
	$(BIN)/pytest -q -n auto --dist worksteal -m 'not wide' $(OWN_TARGETS)

test-wide: toolchain
	$(BIN)/pytest -q -n auto --dist worksteal -m wide $(OWN_TARGETS)

test-backends: services
	$(BIN)/pytest -q -n auto --dist loadgroup tests/state/backends

test-hypervisors: hypervisor-tools
	$(BIN)/pytest -q -n auto --dist loadgroup tests/providers/hypervisors --ignore $(BOOT_TEST)

# Its tests mostly wait for their providers' polls, so more of them run at once than there are cores.
test-clouds: services
	$(BIN)/pytest -q -n 5 --dist loadgroup tests/clouds

test-browser: toolchain chromium
	$(BIN)/pytest -q tests/browser

test-stores: services
	command -v docker-registry || $(BIN)/python -m tests.support.debian docker-registry
	$(BIN)/pytest -q -n auto --dist loadfile tests/install/stores

# Its tests mostly wait for workers to be missed.
test-workers: services temporal
	$(BIN)/pytest -q -n 3 --dist loadgroup tests/workers

test-server: services temporal chromium
	$(BIN)/python -m tests.server.forges
	$(BIN)/pytest -q -n 2 --dist worksteal tests/server

test-lowest: services hypervisor-tools temporal
	$(BIN)/python -m tests.support.lowest

test-boot: hypervisor-tools
	$(BIN)/python -m tests.providers.hypervisors.machine --boot
	$(BIN)/python -m tests.providers.hypervisors.libvirt.guest
	$(BIN)/pytest -q -s $(BOOT_TEST)

bench: toolchain temporal
	$(BIN)/python -m benchmarks.peers
	$(BIN)/python -m benchmarks.slow_backend
	$(BIN)/python -m benchmarks.proxmox
	$(BIN)/python -m benchmarks.slow_cloud
	$(BIN)/python -m benchmarks.data
	$(BIN)/python -m benchmarks.roots
	$(BIN)/python -m benchmarks.growth
	$(BIN)/python -m benchmarks.workers
	$(BIN)/python -m benchmarks.server

lint: .venv/installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

demo: .venv-demo/installed
	$(DEMO) init
	$(DEMO) apply -auto-approve
	echo "password: changed by hand" >> examples/quickstart/seeds/login.yaml
	rm examples/quickstart/seeds/trainer.yaml
	$(DEMO) apply -auto-approve
	$(DEMO) plan -detailed-exitcode

demo-server: .venv-demo/installed
	.venv-demo/bin/python -m pip install -q -c constraints.txt -e '.[server]'
	.venv-demo/bin/python examples/server/demo.py

demo-workers: temporal
	PATH="$(CURDIR)/.toolchain/temporal/bin:$$PATH" $(BIN)/python examples/workers/up.py

toolchain: .venv/installed
	$(BIN)/python -m tests.support.toolchain

services: toolchain
	$(BIN)/python -m tests.state.backends.service

chromium: .venv/installed
	command -v chromium || $(BIN)/python -m tests.support.debian chromium

temporal: .venv/installed
	$(BIN)/python -m tests.workers.cluster

hypervisor-tools: toolchain
	$(BIN)/python -m tests.providers.hypervisors.machine
	$(BIN)/python -m pip install -q -c constraints.txt libvirt-python lxml pycdlib

# Generated code needs a protobuf as new as its compiler, so this is the oldest compiler with a wheel for Python 3.11.
generate:
	$(PYTHON) -m venv .venv-generate
	.venv-generate/bin/python -m pip install -q -c constraints-lowest.txt grpcio-tools==1.49.1
	.venv-generate/bin/python -m grpc_tools.protoc -Isrc --python_out=src --pyi_out=src src/madang/_providers/plugin/messages.proto

.venv/installed: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -q -c constraints.txt -e '.[dev]'
	$(BIN)/python -m compileall -q src
	touch $@

.venv-demo/installed: pyproject.toml constraints.txt
	test -x .venv-demo/bin/python || $(PYTHON) -m venv .venv-demo
	.venv-demo/bin/python -m pip install -q -c constraints.txt -e .
	touch $@
