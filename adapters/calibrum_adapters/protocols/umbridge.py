"""A model behind one or several UM-Bridge servers."""

import json
import os
import re
import threading
from concurrent.futures import Future
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from typing import Any, ClassVar
from urllib.parse import urlsplit

import numpy as np
from pydantic import Field, JsonValue, PositiveInt, PrivateAttr, field_validator

from calibrum import InputError, Model, RunContext, RunEnded, RunFailed, Values, suggest
from calibrum_adapters.scalars import scalars

CONNECT_SECONDS, DESCRIBE_SECONDS = 10, 60
"""Limits for the steps that run no solver, so that a dead server is passed over."""
_RESERVED_TIMEOUTS = 3
"""The protocol cannot cancel a run, so a silent server stays reserved for this many timeouts."""
_RANK = ("PMI_RANK", "PMIX_RANK", "OMPI_COMM_WORLD_RANK", "SLURM_PROCID")
_BARE_INFINITY = re.compile(r"(?<=[\[,\s])(-?)(inf|nan)(?=[\],\s])")
_SERVER_FREED = threading.Condition()


class _Unreachable(OSError):
    """The request was never delivered, so another server may have it."""


class UmBridge(Model):
    """Calls a UM-Bridge model. The parameters, in order, fill its input vectors."""

    external: ClassVar[bool] = True
    ordered: ClassVar[bool] = True
    incidental: ClassVar[frozenset[str]] = Model.incidental | {"parallel"}

    url: str | list[str] = Field(min_length=1)
    """The server, or several that have the same model. Each run goes to one that is free."""
    name: str = "forward"
    """The model's name on the server."""
    config: dict[str, JsonValue] = Field(default_factory=dict)
    """Sent with every request."""
    outputs: list[str] = Field(default=["output"], min_length=1)
    """A name for each output vector."""
    parallel: PositiveInt = 1
    """Runs that one server takes at a time. Raise it for a load balancer."""

    _busy: list[str] = PrivateAttr(default_factory=list)

    @field_validator("url")
    @classmethod
    def _web_addresses(cls, given: str | list[str]) -> list[str]:
        urls = [url.rstrip("/") for url in ([given] if isinstance(given, str) else given)]
        for parts in map(urlsplit, urls):
            if parts.username or parts.password:
                raise InputError("leave the user and password out: the study is saved with results")
            if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
                raise InputError(f"expected such as http://localhost:4242, found {parts.geturl()}")
        return list(dict.fromkeys(urls))

    def output_names(self) -> list[str]:
        return self.outputs

    def default_workers(self) -> int:
        """As many as the servers can keep busy."""
        return len(self.url) * self.parallel

    def identity(self) -> dict[str, Any]:
        """Nearly every model is named "forward", so only `version` may stand for the address."""
        parts = super().identity()
        return {**parts, "url": None if self.version else sorted(self.url)}

    def setup(self) -> tuple[list[int], list[int]]:
        """The sizes of the inputs and outputs, from the first server that answers."""
        faults = []
        for url in self.url:
            try:
                return self._describe(url)
            except (OSError, HTTPException, RunFailed, LookupError, TypeError) as error:
                faults.append(f"{url}: {error}")
        raise InputError(f"no UM-Bridge server answers ({'; '.join(faults)})")

    def run(self, values: Values, context: RunContext) -> dict[str, Any]:
        input_sizes, output_sizes = context.state
        numbers = np.array([number for _, number in scalars(values)])
        if len(numbers) != sum(input_sizes):
            raise InputError(
                f"the model '{self.name}' takes inputs of sizes {input_sizes}, but the parameters "
                f"{list(values)} are {len(numbers)} numbers"
            )
        vectors = [part.tolist() for part in np.split(numbers, np.cumsum(input_sizes)[:-1])]
        output = self._evaluate({"name": self.name, "input": vectors, "config": self.config})
        if [len(vector) for vector in output] != output_sizes:
            raise RunFailed(f"the server's outputs lack the sizes {output_sizes} that it declared")
        return {
            name: np.array(vector, dtype=float).squeeze()
            for name, vector in zip(self.outputs, output, strict=True)
        }

    def _describe(self, url: str) -> tuple[list[int], list[int]]:
        models = _call(url, "Info", None, DESCRIBE_SECONDS)["models"]
        if self.name not in models:
            raise InputError(f"{url} has no model '{self.name}'; {suggest(self.name, models)}")
        request = {"name": self.name, "config": self.config}
        inputs = _call(url, "InputSizes", request, DESCRIBE_SECONDS)["inputSizes"]
        outputs = _call(url, "OutputSizes", request, DESCRIBE_SECONDS)["outputSizes"]
        if len(outputs) != len(set(self.outputs)):
            raise InputError(
                f"'{self.name}' has outputs of sizes {outputs}; name each in `outputs`"
            )
        return inputs, outputs

    def _evaluate(self, request: dict[str, Any]) -> list[list[float]]:
        # MPI ranks cannot see each other's runs, so each prefers a different server.
        rank = next((int(os.environ[name]) for name in _RANK if name in os.environ), 0)
        untried = [self.url[(rank + n) % len(self.url)] for n in range(len(self.url))]
        while True:
            url, answer = self._reserve_server(untried), Future[Any]()
            threading.Thread(target=self._send, args=(url, request, answer), daemon=True).start()
            try:
                return answer.result(self.timeout)["output"]
            except TimeoutError:
                raise RunEnded(f"{url} gave no answer in {self.timeout} s", "timed out") from None
            except (OSError, HTTPException) as error:
                untried.remove(url)
                if not untried or not isinstance(error, _Unreachable):
                    raise RunEnded(f"lost {url}: {error}", "interrupted") from None

    def _reserve_server(self, urls: list[str]) -> str:
        """Wait for a free server here, so that time in a queue never counts against `timeout`."""
        with _SERVER_FREED:
            _SERVER_FREED.wait_for(lambda: min(map(self._busy.count, urls)) < self.parallel)
            self._busy.append(url := min(urls, key=self._busy.count))
        return url

    def _send(self, url: str, request: dict[str, Any], answer: Future[Any]) -> None:
        limit = _RESERVED_TIMEOUTS * self.timeout if self.timeout else None
        try:
            answer.set_result(_call(url, "Evaluate", request, limit))
        except Exception as error:
            answer.set_exception(error)
        with _SERVER_FREED:
            self._busy.remove(url)
            _SERVER_FREED.notify_all()


def _call(url: str, endpoint: str, request: dict[str, Any] | None, timeout: float | None) -> Any:
    parts = urlsplit(url)
    connect = HTTPSConnection if parts.scheme == "https" else HTTPConnection
    connection = connect(parts.netloc, timeout=CONNECT_SECONDS)
    try:
        try:
            connection.connect()
        except OSError as error:
            raise _Unreachable(str(error)) from None
        connection.sock.settimeout(timeout)
        method, body = ("POST", json.dumps(request).encode()) if request else ("GET", None)
        headers = {"Content-Type": "application/json"}
        connection.request(method, f"{parts.path}/{endpoint}", body, headers)
        response = connection.getresponse()
        text = response.read().decode(errors="replace")
    finally:
        connection.close()
    if response.status in (502, 503, 504):
        raise ConnectionError(f"status {response.status}, from a gateway or a busy server")
    try:
        # The reference server writes infinity as Python does, which is not JSON.
        reply = json.loads(
            _BARE_INFINITY.sub(lambda m: m[1] + "Infinity" if m[2] == "inf" else "NaN", text)
        )
    except ValueError:
        reply = None
    if response.status != 200 or not isinstance(reply, dict) or "error" in reply:
        said = " ".join(text.split())
        raise RunFailed(f"{url}/{endpoint} answered with status {response.status}: {said:.300}")
    return reply
