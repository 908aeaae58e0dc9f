"""This terminal, joined to the root shell on a node's second serial port."""

import contextlib
import os
import select
import shutil
import socket
import sys
import termios
import tty
from collections.abc import Iterator

from . import cluster, qemu
from .errors import LabError

# What root's .bash_logout prints. Terminals ignore it.
_LOGOUT = b"\033]lab-logout\007"
_CONTROL_BRACKET = b"\x1d"


def attach(node: str) -> None:
    """Return when the user leaves the shell or types Ctrl-]."""
    connection = qemu.connect(cluster.RUN / f"{node}.shell") if cluster.RUN.exists() else None
    if not connection:
        raise LabError(f"{node} is not up: run `make lab` first")
    with connection, _raw_terminal():
        # A serial line carries neither the terminal's size nor its type.
        columns, rows = shutil.get_terminal_size()
        connection.sendall(f" stty rows {rows} cols {columns}; export TERM=xterm\n".encode())
        _relay(connection)
    print()


def _relay(connection: socket.socket) -> None:
    recent = b""
    sources = [connection.fileno(), sys.stdin.fileno()]
    while _LOGOUT not in recent:
        for source in select.select(sources, [], [])[0]:
            data = os.read(source, 4096)
            if source == connection.fileno():
                if not data:
                    return
                sys.stdout.buffer.write(data)
                sys.stdout.buffer.flush()
                recent = recent[-len(_LOGOUT):] + data
            elif _CONTROL_BRACKET in data:
                return
            elif data:
                connection.sendall(data)
            else:
                sources.remove(source)
                connection.sendall(b"exit\n")


@contextlib.contextmanager
def _raw_terminal() -> Iterator[None]:
    if not sys.stdin.isatty():
        yield
        return
    saved = termios.tcgetattr(sys.stdin)
    tty.setraw(sys.stdin)
    try:
        yield
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSADRAIN, saved)
