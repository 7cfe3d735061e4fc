"""`calibrum serve`."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from calibrum.errors import InputError

if TYPE_CHECKING:
    from calibrum.surrogates.fitted import FittedSurrogate


def serve(
    source: Annotated[Path, typer.Argument(help="A study's output folder, or a saved surrogate.")],
    host: Annotated[
        str, typer.Option(help="The address to listen on. Anyone who can reach it may call.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free port.")] = 4242,
    name: Annotated[str, typer.Option(help="The model's name for clients.")] = "forward",
    plugin: Annotated[
        list[Path] | None, typer.Option(help="A local plugin file that the surrogate needs.")
    ] = None,
) -> None:
    """Serve a fitted surrogate to UM-Bridge clients, until Ctrl-C."""
    from calibrum.interchange.umbridge_server import SurrogateServer

    surrogates = _surrogates(source, plugin or [])
    try:
        server = SurrogateServer(list(surrogates.values()), name, host, port)
    except OSError as error:
        raise InputError(f"cannot listen on {host}:{port}: {error.strerror}") from None
    outputs = ", ".join(f"{output} ({fitted.size})" for output, fitted in surrogates.items())
    print(f"model '{name}': {', '.join(server.prior.names)} -> {outputs}", file=sys.stderr)
    print(server.url, flush=True)
    with server, suppress(KeyboardInterrupt):
        server.serve_forever()


def _surrogates(source: Path, plugins: list[Path]) -> "dict[str, FittedSurrogate]":
    from calibrum.study.result import load
    from calibrum.surrogates.fitted import load_surrogate

    if source.is_file() and source.name != "results.h5":
        return {source.stem: load_surrogate(source, plugins)}
    result = load(source, plugins)
    try:
        surrogates = dict(result.surrogates)
    except InputError as error:
        raise InputError(f"{source}: {error} (here, with --plugin FILE)") from None
    if not surrogates:
        raise InputError(f"{source} holds no surrogate; give the study a [surrogate] table")
    if result.verdict == "unverified":
        print("warning: the study that fitted this surrogate is unverified", file=sys.stderr)
    if "posterior" in result and "observations" in surrogates:
        if len(surrogates) > 1:
            del surrogates["observations"]
        else:
            print(
                "warning: a calibration's surrogate holds only near the posterior", file=sys.stderr
            )
    return surrogates
