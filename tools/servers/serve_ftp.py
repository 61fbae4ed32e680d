"""pyftpdlib's server. Its options are `explicit`, `implicit`, `anonymous`, `no-mlsd`, `cp1251` and `cut`."""

import logging
import sys
from threading import Thread

import trustme
from cryptography import x509
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from harness import FILES, HOST, OPTIONS, PASSWORD, USER, announce, certificate, record
from pyftpdlib.authorizers import DummyAuthorizer  # type: ignore[import-untyped]
from pyftpdlib.handlers import FTPHandler, TLS_DTPHandler, TLS_FTPHandler  # type: ignore[import-untyped]
from pyftpdlib.servers import FTPServer  # type: ignore[import-untyped]

IS_SECURE = bool(OPTIONS & {"explicit", "implicit"})
Base = TLS_FTPHandler if IS_SECURE else FTPHandler


class ResumedOnly(TLS_DTPHandler):  # type: ignore[misc]
    """Shows a certificate that no one trusts, which only a client that resumes its session never sees."""

    def secure_connection(self, ssl_context: object) -> None:

        super().secure_connection(ssl_context)
        untrusted = trustme.CA().issue_cert(HOST)
        self.socket.use_certificate(x509.load_pem_x509_certificate(untrusted.cert_chain_pems[0].bytes()))
        self.socket.use_privatekey(load_pem_private_key(untrusted.private_key_pem.bytes(), None))


class Handler(Base):  # type: ignore[misc, valid-type]
    authorizer = DummyAuthorizer()
    auth_failed_timeout = 0
    encoding = "cp1251" if "cp1251" in OPTIONS else "utf8"
    tls_control_required = tls_data_required = IS_SECURE

    def handle(self) -> None:
        if "implicit" in OPTIONS:
            self.secure_connection(self.ssl_context)
        else:
            super().handle()

    def handle_ssl_established(self) -> None:
        if "implicit" in OPTIONS:
            super().handle()

    def ftp_OPTS(self, line: str) -> None:
        """Answers with the code that FileZilla Server uses."""
        self.respond("202 There is no need for that.")

    def ftp_PASS(self, line: str) -> None:
        record("password")
        super().ftp_PASS(line)

    def ftp_RETR(self, file: str) -> None:
        record(f"get {self.fs.fs2ftp(file)}")
        if "cut" in OPTIONS:
            self.push_dtp_data(b"sku,price\nA1,1\n", cmd="RETR")
        else:
            super().ftp_RETR(file)


if "anonymous" in OPTIONS:
    Handler.authorizer.add_anonymous(str(FILES))
Handler.authorizer.add_user(USER, PASSWORD, str(FILES))
if "no-mlsd" in OPTIONS:
    Handler.proto_cmds = {name: rule for name, rule in Handler.proto_cmds.items() if not name.startswith("MLS")}
if IS_SECURE:
    Handler.certfile, Handler.dtp_handler = str(certificate()), ResumedOnly

logging.basicConfig(level=logging.ERROR)
server = FTPServer((HOST, 0), Handler)
announce(server.address[1])
Thread(target=server.serve_forever, daemon=True).start()
sys.stdin.read()
