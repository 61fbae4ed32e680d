"""Runs a command against a fresh AWS emulator on loopback, then stops the emulator.

Usage: python tools/emulator.py COMMAND [ARGUMENT...], with the Python that has ministack installed.
"""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import trustme

LOOPBACK = "127.0.0.1"
START_TIMEOUT_SECS = 60
LOG = Path(sys.prefix) / "emulator.log"


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        return int(probe.getsockname()[1])


def issue_certificate(scratch: Path) -> None:
    """The stack's buckets refuse plain HTTP, on the emulator too."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(str(scratch / "authority.pem"))
    authority.issue_cert(LOOPBACK).private_key_and_cert_chain_pem.write_to_path(str(scratch / "server.pem"))


def client_settings(port: int, scratch: Path) -> dict[str, str]:
    """Points every AWS client at the emulator, and away from the user's own account."""
    return {
        "AWS_ENDPOINT_URL": f"https://{LOOPBACK}:{port}",
        "AWS_CA_BUNDLE": str(scratch / "authority.pem"),
        "SSL_CERT_FILE": str(scratch / "authority.pem"),
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_REGION": "us-east-1",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_EC2_METADATA_DISABLED": "true",
        "NO_PROXY": LOOPBACK,
        "no_proxy": LOOPBACK,
        "SAM_CLI_TELEMETRY": "0",
    }


def server_settings(port: int, scratch: Path) -> dict[str, str]:
    """Functions inherit these, so they hold nothing of the user's."""
    return client_settings(port, scratch) | {
        "PATH": os.defpath,
        "HOME": str(scratch),
        "TMPDIR": str(scratch),
        "AUTH": "true",
        "BIND_HOST": LOOPBACK,
        "MINISTACK_HOST": LOOPBACK,
        "GATEWAY_PORT": str(port),
        "USE_SSL": "1",
        "MINISTACK_SSL_CERT": str(scratch / "server.pem"),
        "MINISTACK_SSL_KEY": str(scratch / "server.pem"),
        "IOT_MTLS_ENABLED": "0",
        "SFTP_ENABLED": "0",
        "DOCKER_HOST": f"unix://{scratch}/none.sock",
    }


def wait_until_listening(process: subprocess.Popen[bytes], port: int) -> None:
    deadline = time.monotonic() + START_TIMEOUT_SECS
    while process.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex((LOOPBACK, port)) == 0:
                return
        time.sleep(0.1)
    raise SystemExit(f"the emulator did not start: see {LOG}")


@contextmanager
def emulator(port: int, scratch: Path) -> Iterator[None]:
    issue_certificate(scratch)
    with LOG.open("wb") as log:
        process = subprocess.Popen(
            [sys.executable, "-m", "ministack"],
            env=server_settings(port, scratch),
            cwd=scratch,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    try:
        wait_until_listening(process, port)
        yield
    finally:
        # The whole group, which includes the functions that the emulator started.
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def main(command: list[str]) -> int:
    if not command:
        raise SystemExit(__doc__)
    # Turns a termination into an exception, so that the emulator is still stopped.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    port = free_port()
    print(f"The emulator is on {LOOPBACK}:{port} and logs to {LOG}", file=sys.stderr)
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
    with tempfile.TemporaryDirectory(prefix="offerline-emulator-") as scratch, emulator(port, Path(scratch)):
        return subprocess.call(command, env=inherited | client_settings(port, Path(scratch)))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
