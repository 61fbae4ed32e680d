"""What the test servers share.

Each is run as `python SCRIPT FOLDER [OPTION...]`. It listens on loopback, prints its port, and ends with its standard
input, so that it never outlives a test.
"""

import sys
from pathlib import Path

import trustme

HOST = "127.0.0.1"
USER = "buyer"
PASSWORD = "hunter2 &/pass"
FOLDER = Path(sys.argv[1])
FILES = FOLDER / "files"
OPTIONS = set(sys.argv[2:])


def certificate() -> Path:
    """Returns a key with its chain, and leaves the issuer in ca.pem."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(FOLDER / "ca.pem")
    path = FOLDER / "server.pem"
    authority.issue_cert(HOST).private_key_and_cert_chain_pem.write_to_path(path)
    return path


def record(event: str) -> None:
    """Lets a test see what the server was asked."""
    with (FOLDER / "events").open("a", errors="replace") as events:
        print(event, file=events)


def announce(port: int) -> None:
    print(port, flush=True)
