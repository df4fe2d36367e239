"""A shop's backend for unirealtime: a refund, its approval, and a job."""

import json
import os
import threading
import time
import urllib.error
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from standardwebhooks.webhooks import Webhook, WebhookVerificationError

Json = dict[str, Any]

WEBHOOK = Webhook(os.environ["UNIREALTIME_WEBHOOK_SECRET"])
MAX_REQUEST = 16 << 20
PRICES = {1: 5, 2: 80}  # every user has these two orders, in euros
refunds: dict[tuple[str, str, int], str] = {}  # the call that refunded each order


def approve(call: Json) -> tuple[int, Json]:
    order = call["arguments"]["order"]
    if order not in PRICES:
        return 200, {"decision": "deny", "summary": f"There is no order {order}."}
    if PRICES[order] < 10:
        return 200, {"decision": "allow"}
    return 200, {"decision": "ask", "summary": f"Refund €{PRICES[order]}?"}


def refund(call: Json) -> tuple[int, Json]:
    order = call["arguments"]["order"]
    first = refunds.setdefault((call["workspace"], call["user"], order), call["call"])
    if first != call["call"]:
        return 409, {"error": f"Order {order} has already been refunded."}
    return 200, {"order": order, "refunded_euros": PRICES[order]}


def report(call: Json) -> tuple[int, Json]:
    threading.Thread(target=add_up, args=(call,)).start()
    return 202, {}


def add_up(call: Json) -> None:
    try:
        for done in range(len(PRICES)):
            tell(call, {"progress": {"done": done, "total": len(PRICES)}})
            time.sleep(0.5)  # the slow work
        tell(call, {"result": {"spent_euros": sum(PRICES.values())}})
    except urllib.error.HTTPError as error:
        if error.code != 409:  # which says that the job was cancelled
            raise


def tell(call: Json, news: Json) -> None:
    headers = {
        "Authorization": f"Bearer {call['job_token']}",
        "Content-Type": "application/json",
    }
    body = json.dumps(news).encode()
    request = urllib.request.Request(call["job_url"], body, headers)
    urllib.request.urlopen(request, timeout=10).close()


# The signature covers the body and not the path, so the body chooses.
ROUTES = {
    ("tool.approval", "orders.refund"): approve,
    ("tool.call", "orders.refund"): refund,
    ("tool.call", "orders.report"): report,
}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        status, answer = self.answer()
        body = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def answer(self) -> tuple[int, Json]:
        length = self.headers.get("Content-Length", "")
        if not length.isdecimal() or int(length) > MAX_REQUEST:
            return 413, {"error": "The request has no length, or is too large."}
        try:
            call = WEBHOOK.verify(self.rfile.read(int(length)), dict(self.headers))
        except WebhookVerificationError:
            return 401, {"error": "The signature is wrong: check the webhook secret."}
        route = ROUTES.get((call["type"], call["tool"]))
        return route(call) if route else (404, {"error": "There is no such tool."})


if __name__ == "__main__":
    port = int(os.environ.get("PORT", "9000"))
    server = ThreadingHTTPServer(("127.0.0.1", port), Handler)
    print(f"http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
