"""pymap's IMAP server, on TLS or, with `starttls`, offering it.

Each line of input names a folder and a file, which arrives there at the file's time. The answer is how many of the
folder's messages have been read.
"""

import asyncio
import imaplib
import ssl
import sys
from argparse import Namespace

from harness import FILES, HOST, OPTIONS, PASSWORD, USER, announce, certificate
from proxyprotocol.reader import ProxyProtocolReader
from pymap.backend.dict import DictBackend
from pymap.imap import IMAPServer


def receive(port: int) -> None:
    with imaplib.IMAP4(HOST, port) as client:
        client.login(USER, PASSWORD)
        for line in sys.stdin:
            folder, *names = line.split()
            client.create(folder)
            for path in map(FILES.joinpath, names):
                client.append(folder, "", imaplib.Time2Internaldate(path.stat().st_mtime), path.read_bytes())
            client.select(folder, readonly=True)
            print(len(client.search(None, "SEEN")[1][0].split()), flush=True)


async def main() -> None:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate())
    unset = dict.fromkeys(["host", "port", "debug", "cert", "key", "passlib_cfg", "proxy_protocol", "demo_data"])
    arguments = Namespace(**unset, tls=True, demo_user=USER, demo_password=PASSWORD)
    backend, config = await DictBackend.init(arguments, ssl_context=context, invalid_user_sleep=0)
    config.apply_context()
    serve = ProxyProtocolReader(config.proxy_protocol).get_callback(IMAPServer(backend.login, config))
    plain = await asyncio.start_server(serve, HOST, 0)
    public = plain if "starttls" in OPTIONS else await asyncio.start_server(serve, HOST, 0, ssl=context)
    announce(public.sockets[0].getsockname()[1])
    await asyncio.to_thread(receive, plain.sockets[0].getsockname()[1])


asyncio.run(main())
