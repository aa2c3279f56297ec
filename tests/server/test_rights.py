"""Every route refuses each caller who lacks its right.

rights.txt says which right that is, so a guard that changes shows in review.
`python -m tests.server.test_rights` writes it.
"""

import re
from pathlib import Path

from madang._server.app import guarded_routes
from madang._server.web.guards import Administrators, Anyone, Needs

LISTED = Path(__file__).with_name("rights.txt")
ROLES = ["read", "plan", "approve", "administer"]
WITH_STATE = {"read the raw state": "read", "lock the state": "plan", "write the state": "approve"}


def right_of(guard):
    if isinstance(guard, Needs):
        return guard.right.value
    return "anyone" if isinstance(guard, Anyone) else "administrator" if isinstance(guard, Administrators) else "user"


def listing():
    found = (
        f"{route.path} {method}: {right_of(guard)}\n" for route, guard in guarded_routes() for method in route.methods
    )
    return "".join(sorted(found))


def test_each_route_has_the_listed_right():
    assert listing() == LISTED.read_text()


def may(right, role, reads_state):
    if right in ("user", "administrator") or role is None:
        return right == "user"
    return ROLES.index(role) >= ROLES.index(WITH_STATE.get(right, right)) and (reads_state or right not in WITH_STATE)


def samples(server, workspace):
    """For each parameter of a path that leads to a workspace, a value that leads to this one."""
    return {"workspace": workspace}


def test_each_route_refuses_each_role_that_lacks_its_right(each_server):
    server, workspace = each_server, each_server.workspace()
    callers = {(role, reads): server.program(workspace, role, reads) for role in ROLES for reads in (False, True)}
    callers[None, False] = server.program(server.workspace(), "administer", True)
    values, refusals = samples(server, workspace), 0
    strangers = [server.client(), server.client("madang_" + "0" * 48)]
    for path, method, right in re.findall(r"(\S+) (\w+): (.*)", LISTED.read_text()):
        address = re.sub(r"\{(\w+)[^}]*\}", lambda match: str(values.get(match[1], 1)), path)
        for stranger in strangers if right != "anyone" else ():
            answer = stranger.request(method, address)
            assert answer.status_code == 401 or answer.headers["location"].startswith("/sign-in"), (method, path)
        for (role, reads), user in callers.items() if right != "anyone" else ():
            if not may(right, role, reads):
                answer, refusals = user.request(method, address), refusals + 1
                # The http backend would take 404 for an empty state.
                expected = 404 if role is None and right != "administrator" and path[:7] != "/state/" else 403
                assert answer.status_code == expected, (method, path, role, reads, answer.text)
            elif method == "GET":
                assert user.request(method, address).status_code not in (401, 403, 500), (path, role, reads)
    assert refusals > 200


if __name__ == "__main__":
    LISTED.write_text(listing())
