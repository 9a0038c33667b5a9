"""Refuses and records any connection or look-up beyond loopback, in every test process."""

import ipaddress
import os
import socket
import sys


def _is_local(host):
    host = host.decode() if isinstance(host, bytes) else host
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host in (None, "", "localhost", socket.gethostname())
    return address.is_loopback or address.is_unspecified


def _watch(event, arguments):
    if event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    else:
        return
    if not _is_local(host):
        with open(os.environ["PAGESHAPE_TEST_BREACHES"], "a") as log:
            log.write(f"{event} {host}\n")
        raise OSError(f"tests may only use loopback, not {host}")


sys.addaudithook(_watch)
