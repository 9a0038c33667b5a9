import socket
import subprocess
import sys

import pytest


def test_the_suite_refuses_connections_beyond_loopback_in_child_processes_too(breaches):
    # Raising the audit event by hand runs the guard and sends nothing.
    event = "sys.audit('socket.connect', None, ('192.0.2.1', 80))"
    with pytest.raises(OSError, match="loopback"):
        sys.audit("socket.getaddrinfo", "example.org", 80, 0, 0, 0)
    child = subprocess.run([sys.executable, "-c", f"import sys; {event}"], capture_output=True)
    assert b"only use loopback" in child.stderr
    assert breaches.read_text().split() == [
        "socket.getaddrinfo",
        "example.org",
        "socket.connect",
        "192.0.2.1",
    ]
    breaches.unlink()
    assert socket.getaddrinfo("127.0.0.1", 80)
