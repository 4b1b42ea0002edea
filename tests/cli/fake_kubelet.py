"""A kubelet that misbehaves on request, built on the gRPC library with messages taken apart by hand."""

import queue
from concurrent.futures import ThreadPoolExecutor

import grpc


def fields(message, number):
    """The length-delimited fields of that number in a protobuf message that has no other kind."""
    found, position = [], 0
    while position < len(message):
        tag, length, shift = message[position], 0, 0
        while True:
            position += 1
            length |= (message[position] & 0x7F) << shift
            shift += 7
            if message[position] < 0x80:
                break
        position += 1 + length
        if tag >> 3 == number:
            found.append(message[position - length : position])
    return found


def field(number, content):
    assert len(content) < 0x80
    return bytes([number << 3 | 2, len(content)]) + content


class FakeKubelet:
    def __init__(self, folder, refusals=0):
        self.folder = folder
        self.refusals = refusals
        self.registrations = queue.Queue()
        methods = {"Register": grpc.unary_unary_rpc_method_handler(self.register)}
        self.server = grpc.server(ThreadPoolExecutor(2))
        self.server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("v1beta1.Registration", methods)])
        self.server.add_insecure_port(f"unix:{folder}/kubelet.sock")
        self.server.start()

    def register(self, request, context):
        if self.refusals > 0:
            self.refusals -= 1
            context.abort(grpc.StatusCode.UNKNOWN, "100% busy")
        self.registrations.put(fields(request, 2)[0].decode())
        return b""

    def next_plugin(self, options=()):
        """A channel to the next plugin that registers."""
        socket = self.registrations.get(timeout=30)
        return grpc.insecure_channel(f"unix:{self.folder}/{socket}", options=options)
