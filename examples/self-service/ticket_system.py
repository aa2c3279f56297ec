"""A ticket system's side of self-service: python ticket_system.py tickets/create.json

It sends the ticket to `madang serve`, waits for the signed callback that closes it, and prints the answer as JSON.
The exit status is 1 unless its status is "done". README.md has the variables that it needs.
"""

import hmac
import json
import os
import sys
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import httpx

CLOSING = {"ready": "done", "destroyed": "done", "refused": "refused", "failed": "failed", "destroy failed": "failed"}
OLDEST_CALL = 300  # seconds


class Callbacks(BaseHTTPRequestHandler):
    def do_POST(self):
        body, sent = self.rfile.read(int(self.headers["Content-Length"] or 0)), self.headers["Madang-Timestamp"] or ""
        signature = hmac.new(os.environ["CALLBACK_SECRET"].encode(), f"{sent}.".encode() + body, "sha256").hexdigest()
        is_signed = hmac.compare_digest(
            f"sha256={signature}".encode(), (self.headers["Madang-Signature"] or "").encode()
        )
        is_taken = is_signed and abs(time.time() - int(sent)) < OLDEST_CALL
        if is_taken:
            self.server.told.append(json.loads(body)["request"])
        self.send_response(204 if is_taken else 401)
        self.end_headers()

    def log_message(self, *_):
        pass


def send(api, ticket):
    if ticket["action"] == "create":
        body = {"ticket": ticket["id"], "variables": ticket.get("variables", {})}
        # With the ticket's id as the key, sending it twice makes one sandbox.
        return api.post("/offers/sandbox/requests", json=body, headers={"Idempotency-Key": ticket["id"]})
    found = api.get("/requests", params={"ticket": ticket["id"]}).raise_for_status().json()
    return api.post(f"/requests/{found[0]['id'] if found else 0}/destroy")


def answer(ticket):
    token = {"Authorization": f"Bearer {os.environ['MADANG_TOKEN']}"}
    with (
        HTTPServer(("127.0.0.1", int(os.environ.get("CALLBACK_PORT", 8421))), Callbacks) as listener,
        httpx.Client(base_url=f"{os.environ['MADANG_URL']}/api/v1", headers=token, timeout=30) as api,
    ):
        if (response := send(api, ticket)).is_error:
            return {"status": "invalid", "reasons": [response.json()["error"]]}
        request, listener.told = response.json(), []
        while request["status"] not in CLOSING:
            listener.handle_request()
            request = next((told for told in reversed(listener.told) if told["id"] == request["id"]), request)
    status = CLOSING[request["status"]]
    return {"status": status} | (
        {"outputs": request["outputs"]} if status == "done" else {"reasons": [request["reason"]]}
    )


def main(path):
    try:
        reply = answer(json.loads(Path(path).read_bytes()))
    except (OSError, ValueError, LookupError, TypeError, httpx.HTTPError) as problem:
        reply = {"status": "invalid", "reasons": [f"The ticket cannot be sent: {problem!r}"]}
    print(json.dumps(reply, indent=2))
    return reply["status"] != "done"


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]) if len(sys.argv) == 2 else __doc__)
