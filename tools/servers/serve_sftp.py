"""AsyncSSH's SFTP server, with an Ed25519 and an RSA host key. With `prompt` it asks for the password in a dialogue."""

import asyncio
import sys

import asyncssh
from harness import FILES, FOLDER, HOST, OPTIONS, PASSWORD, USER, announce, record


class Server(asyncssh.SSHServer):
    def password_auth_supported(self) -> bool:
        return True

    def validate_password(self, username: str, password: str) -> bool:
        record("password")
        return (username, password) == (USER, PASSWORD)


class PromptingServer(asyncssh.SSHServer):
    def kbdint_auth_supported(self) -> bool:
        return True

    def get_kbdint_challenge(
        self, username: str, lang: str, submethods: str
    ) -> tuple[str, str, str, list[tuple[str, bool]]]:
        return "", "", "", [("Password:", False)]

    def validate_kbdint_response(self, username: str, responses: object) -> bool:
        return (username, responses) == (USER, [PASSWORD])


class Files(asyncssh.SFTPServer):
    def __init__(self, channel: asyncssh.SSHServerChannel[bytes]) -> None:
        super().__init__(channel, chroot=bytes(FILES))

    def open(self, path: bytes, pflags: int, attrs: asyncssh.SFTPAttrs) -> object:
        record(f"get {path.decode()}")
        return super().open(path, pflags, attrs)


def new_key(name: str, algorithm: str) -> asyncssh.SSHKey:
    key = asyncssh.generate_private_key(algorithm)
    key.write_private_key(FOLDER / name)
    key.write_public_key(FOLDER / f"{name}.pub")
    (FOLDER / f"{name}.sha256").write_text(key.get_fingerprint())
    return key


async def listen(port: int) -> asyncssh.SSHAcceptor:
    return await asyncssh.listen(
        HOST,
        port,
        server_factory=PromptingServer if "prompt" in OPTIONS else Server,
        sftp_factory=Files,
        server_host_keys=[new_key("host_ed25519", "ssh-ed25519"), new_key("host_rsa", "ssh-rsa")],
        authorized_client_keys=str(FOLDER / "client.pub"),
        gss_host=None,
    )


async def main() -> None:
    client_key = new_key("client", "ssh-rsa")
    client_key.write_private_key(FOLDER / "client.locked", "pkcs8-pem", "open sesame")
    server = await listen(0)
    port = server.get_port()
    announce(port)
    # Each line asks for new host keys.
    while await asyncio.to_thread(sys.stdin.readline):
        server.close()
        server = await listen(port)
        announce(port)


asyncio.run(main())
