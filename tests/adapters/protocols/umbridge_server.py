"""A model behind the reference UM-Bridge server, on a free loopback port that it prints."""

import os
import socket
import time
from functools import partial

import umbridge
from aiohttp import web


class Model(umbridge.Model):
    def get_input_sizes(self, config):
        return [1, 2]

    def get_output_sizes(self, config):
        return [2, 1]

    def supports_evaluate(self):
        return True

    def __call__(self, parameters, config):
        (a,), (b, c) = parameters
        if a > config.get("above", 2):
            if config["then"] == "raise":
                raise ValueError("diverged")
            if config["then"] == "infinity":
                return [[-float("inf"), 0], [0]]
            time.sleep(config["then"])
        return [[a * b, b + c], [os.getpid()]]


if __name__ == "__main__":
    listener = socket.create_server(("127.0.0.1", 0))
    print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
    # serve_models has no option for the address, and would listen on every interface.
    web.run_app = partial(web.run_app, sock=listener, print=None)
    umbridge.serve_models([Model("forward")], port=None)
