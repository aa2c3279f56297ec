"""Passes connections on, between TCP ports on loopback and Unix sockets, which reach into a network namespace.

relay.py LISTEN TARGET [LISTEN TARGET ...]
"""

import asyncio
import sys
from contextlib import suppress
from functools import partial


async def copy(reader, writer):
    with suppress(OSError):
        while data := await reader.read(1 << 16):
            writer.write(data)
            await writer.drain()
    writer.close()


async def pass_on(target, reader, writer):
    with suppress(OSError):
        opening = (
            asyncio.open_connection("127.0.0.1", target) if target.isdigit() else asyncio.open_unix_connection(target)
        )
        other_reader, other_writer = await opening
        await asyncio.gather(copy(reader, other_writer), copy(other_reader, writer))
    writer.close()


async def main(places):
    for listen, target in zip(places[::2], places[1::2], strict=True):
        if listen.isdigit():
            await asyncio.start_server(partial(pass_on, target), "127.0.0.1", listen)
        else:
            await asyncio.start_unix_server(partial(pass_on, target), listen)
    print("ready", flush=True)
    await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1:]))
