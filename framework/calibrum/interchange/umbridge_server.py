"""Fitted surrogates as a UM-Bridge model (protocol 1.0)."""

import ipaddress
import json
from collections.abc import Sequence
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import urlsplit

import numpy as np

from calibrum.surrogates.fitted import FittedSurrogate

LARGEST_REQUEST = 10_000_000
"""Bytes. A request holds one point."""


class _RequestError(Exception):
    def __init__(self, message: str, status: int = 400, kind: str = "InvalidInput") -> None:
        self.status, self.reply = status, {"error": {"type": kind, "message": message}}


class SurrogateServer(ThreadingHTTPServer):
    """One model. Its input vector is a point of the prior, and each surrogate gives one output."""

    request_queue_size = 128

    def __init__(
        self,
        surrogates: Sequence[FittedSurrogate],
        name: str = "forward",
        host: str = "127.0.0.1",
        port: int = 4242,
    ) -> None:
        self.surrogates, self.name, self.prior = surrogates, name, surrogates[0].prior
        super().__init__((host, port), _Handler)
        self.url = f"http://{host}:{self.server_port}"
        self.private = ipaddress.ip_address(self.socket.getsockname()[0]).is_loopback
        self.host_names = {host.lower(), "localhost", "127.0.0.1", "::1"}

    def answer(self, endpoint: str, request: Any) -> dict[str, Any]:
        """The reply to one request."""
        if endpoint == "Info":
            return {"protocolVersion": 1.0, "models": [self.name]}
        if not isinstance(request, dict) or request.get("name") != self.name:
            raise _RequestError(f"the only model here is '{self.name}'", kind="ModelNotFound")
        match endpoint:
            case "ModelInfo":
                derivatives = dict.fromkeys(["Gradient", "ApplyJacobian", "ApplyHessian"], False)
                return {"support": {"Evaluate": True, **derivatives}}
            case "InputSizes":
                return {"inputSizes": [self.prior.dimension]}
            case "OutputSizes":
                return {"outputSizes": [surrogate.size for surrogate in self.surrogates]}
            case "Evaluate":
                return {"output": self._predict(request.get("input"))}
        raise _RequestError(f"a surrogate has no {endpoint}", kind="UnsupportedFeature")

    def _predict(self, given: Any) -> list[list[float]]:
        try:
            point = np.array(given, dtype=float)
        except (OverflowError, TypeError, ValueError):
            point = np.empty(0)
        if point.shape != (1, self.prior.dimension):
            raise _RequestError(f"expected one vector: {', '.join(self.prior.names)}")
        if not np.isfinite(point).all() or not self.prior.log_density(point)[0] > -np.inf:
            raise _RequestError(f"{point[0].tolist()} is outside the surrogate's prior")
        outputs = [surrogate.predict(point)[0] for surrogate in self.surrogates]
        if not all(np.isfinite(output).all() for output in outputs):
            raise _RequestError("the prediction is not finite", 500, kind="InvalidOutput")
        return [output.tolist() for output in outputs]


class _Handler(BaseHTTPRequestHandler):
    server: SurrogateServer
    timeout = 60
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        try:
            status, reply = 200, self.server.answer(self.path.strip("/"), self._request())
        except _RequestError as error:
            status, reply = error.status, error.reply
        body = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST

    def _request(self) -> Any:
        try:
            length = int(self.headers.get("Content-Length", 0))
            if not 0 <= length <= LARGEST_REQUEST:
                raise _RequestError(f"the limit is {LARGEST_REQUEST:,} bytes", 413)
            request = json.loads(self.rfile.read(length) or "{}")
            host = urlsplit(f"//{self.headers.get('Host', 'localhost')}").hostname
        except (RecursionError, ValueError) as error:
            raise _RequestError(f"the request is not JSON: {error}") from None
        # A web page can reach loopback under its own domain name.
        if self.server.private and host not in self.server.host_names:
            raise _RequestError(f"call this server as {self.server.url}", 403)
        return request

    def log_message(self, format: str, *args: Any) -> None:
        """A sampler makes millions of requests."""
