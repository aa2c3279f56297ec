"""States made by hand, and a client of the http backend that sends them."""

import json

PROVIDER = 'provider["registry.opentofu.org/hashicorp/random"]'


def resource(name, *, sensitive=(), key=None, mode="managed", **attributes):
    instance = {
        "attributes": {"id": f"id-{name}"} | attributes,
        "sensitive_attributes": [[{"type": "get_attr", "value": path}] for path in sensitive],
    } | ({"index_key": key} if key else {})
    return {"mode": mode, "type": "random_pet", "name": name, "provider": PROVIDER, "instances": [instance]}


def output(value, sensitive=False):
    return {"value": value, "type": "string", "sensitive": sensitive}


def state(serial, *resources, lineage="first", outputs=None, pending=None, **more):
    resources = [resource(item) if isinstance(item, str) else item for item in resources]
    if pending:
        creates = [{"address": f"random_pet.{pending}", "run": pending}]
        more["madang"] = {"version": 1, "pending_creates": creates, "interrupted_runs": [pending]}
    return {"version": 4, "serial": serial, "lineage": lineage, "resources": resources, "outputs": outputs or {}} | more


def pending_in(document):
    return [item["address"] for item in document.get("madang", {}).get("pending_creates", [])]


class Stored:
    """One state, as one user sees it. Each call checks the status of its answer."""

    def __init__(self, user, workspace, unit=""):
        self.user, self.path = user, f"/state/{workspace}/{unit}".rstrip("/")

    def _send(self, method, body, status, **more):
        answer = self.user.request(method, self.path, content=body and json.dumps(body), **more)
        assert answer.status_code == status, answer.text
        return answer

    def read(self):
        return self._send("GET", None, 200).json()

    def write(self, document, status=200, headers=None, **query):
        return self._send("POST", document, status, params=query, headers=headers)

    def lock(self, id_, status=200, **info):
        return self._send("LOCK", {"ID": id_, "Operation": "OperationTypeApply"} | info, status)

    def unlock(self, id_, status=200):
        return self._send("UNLOCK", {"ID": id_, "Operation": "OperationTypeApply"}, status)
