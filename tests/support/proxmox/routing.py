"""Declaring an endpoint, and answering a request with it."""

import inspect
import re
from dataclasses import dataclass

from tests.support.proxmox import formats  # noqa: F401  The tables name them.
from tests.support.proxmox.failures import Failure, invalid
from tests.support.proxmox.schema import Table, is_true

NODE, VM = "/nodes/{node}", "/nodes/{node}/qemu/{vmid}"
VMID = "int:100..999999999&<pve-vmid>"
_IN_PATHS = {"node": "<pve-node>", "vmid": VMID, "storage": "<pve-storage-id>", "poolid": "<pve-poolid>"}
ENDPOINTS = {}


@dataclass
class Task:
    """What an endpoint returns to do its work after the answer."""

    node: str
    kind: str
    subject: object
    work: object
    undo: object = None  # what a failure before the work has to clean up


@dataclass
class Endpoint:
    pattern: re.Pattern
    parameters: Table
    needs: str
    root_only: tuple
    versions: tuple
    source: str
    function: object

    def privileges(self, version):
        groups = (re.fullmatch(r"(.+?)(?:@(\d))?", group).groups() for group in self.needs.split())
        return " ".join(names for names, only in groups if only in (None, str(version)))


def endpoint(route, parameters="", *, source, needs="", root_only=(), versions=(8, 9)):
    """Declare an endpoint.

    `route` is as in the API's schema, and `parameters` are all that the schema has, as schema.py writes them. Those in
    the path need an entry only if _IN_PATHS lacks them. `needs` is as for `Cluster.need`, and `@8` or `@9` may end each
    of its words. `source` names the code that the function's rules are from.

    The function gets the cluster, and by keyword the parameters that it names, with `_` for `-`. A flag is "1" or "0".
    A valid parameter that it does not name gives status 501, so that none is silently ignored.
    """
    in_path = " ".join(f"{name}!={_IN_PATHS.get(name, 'text')}" for name in re.findall(r"{(\w+)}", route))
    pattern = re.sub(r"{(\w+)}", lambda it: f"(?P<{it[1]}>{'.+' if it[1] == 'volume' else '[^/]+'})", route)

    def register(function):
        table = Table(f"{in_path} {parameters}")
        ENDPOINTS[route] = Endpoint(re.compile(pattern), table, needs, root_only, versions, source, function)
        return function

    return register


def answer(cluster, request, parameters):
    """The order of the checks is that of pve-manager, HTTPServer.pm: rest_handler."""
    cluster.requests.append((request, parameters))
    fault = cluster.fault_for(request)
    if fault and not fault.in_task:
        raise Failure(fault.message, fault.status)
    for found in ENDPOINTS.values():
        if cluster.version in found.versions and (in_path := found.pattern.fullmatch(request)):
            result = _call(cluster, found, parameters, in_path.groupdict())
            if not isinstance(result, Task):
                return result
            if fault and result.undo:
                result.undo()
            return cluster.start_task(result.node, result.kind, result.subject, result.work, fault)
    raise Failure(f"Method '{request}' not implemented", 501)


def _call(cluster, found, parameters, in_path):
    cluster.need(found.privileges(cluster.version))
    if errors := found.parameters.errors(parameters | in_path, cluster.version):
        raise Failure("Parameter verification failed.", 400, errors)
    for key in found.root_only:
        if key in parameters and not cluster.is_root:
            raise invalid(key, "Only root may use this option.")
    signature = inspect.signature(found.function).parameters
    takes_all = any(it.kind is it.VAR_KEYWORD for it in signature.values())
    arguments = {key: value for key, value in in_path.items() if key in signature}
    for key, value in parameters.items():
        name = key.replace("-", "_") if key.replace("-", "_") in signature else key
        if name not in signature and not takes_all:
            raise Failure(f"The simulator does not carry out '{key}'", 501)
        is_flag = found.parameters.find(key, cluster.version).type == "bool"
        arguments[name] = str(int(is_true(value))) if is_flag else value
    return found.function(cluster, **arguments)
