"""aiomoqt as a publisher, a subscriber and a relay."""

import asyncio
import os
import sys
from argparse import Namespace
from contextlib import AbstractAsyncContextManager
from typing import Any
from urllib.parse import urlsplit

from aiomoqt.client import MOQTClient
from aiomoqt.delivery import StreamMapping
from aiomoqt.track import PublishedTrack
from common import GROUPS, OBJECTS, TRACK, main, next_line, objects, report, say


def connect(args: Namespace) -> AbstractAsyncContextManager[Any]:
    url = urlsplit(args.url)
    client = MOQTClient(
        url.hostname,
        url.port,
        path=url.path,
        use_quic=url.scheme == "moqt",
        verify_tls=False,
        supported_drafts=int(args.draft),
    )
    return client.connect()


class Track(PublishedTrack):
    async def produce(self, out: Any) -> None:
        async for group, index, payload in objects():
            await out.write(group, index, payload, group_start=index == 0)
        await asyncio.Future()


async def publish(args: Namespace) -> None:
    async with connect(args) as session:
        await session.client_session_init()
        track = Track(session, args.namespace, TRACK)
        if args.carriage == "datagrams":
            track.mapping = StreamMapping.DATAGRAM
        await track.publish(announce_namespace=True, publish_track=False)
        say("ready")
        await next_line()


async def subscribe(args: Namespace) -> None:
    async with connect(args) as session:
        await session.client_session_init()
        say("ready")
        cached = asyncio.Event()

        def on_object(item: Any, _size: int, _time: int, group: int, _subgroup: int | None) -> None:
            if args.carriage != "fetch":
                report(group, item.object_id, item.payload)
            elif (group, item.object_id) == (GROUPS - 1, OBJECTS - 1):
                cached.set()

        await session.subscribe(args.namespace, TRACK, wait_response=True, on_object=on_object)
        if args.carriage == "fetch":
            # The subscription fills the relay's cache.
            await cached.wait()
            await session.fetch(
                args.namespace,
                TRACK,
                end_group=GROUPS - 1,
                wait_response=True,
                on_object=lambda item, *_: report(item.group_id, item.object_id, item.payload),
            )
        await next_line()


async def serve(args: Namespace) -> None:
    flags = ["--dual", "--bind", "127.0.0.1", "--port", str(urlsplit(args.url).port), "--draft", args.draft]
    relay = [sys.executable, "-u", "-m", "aiomoqt.tools.moq_interop_relay"]
    os.execv(sys.executable, [*relay, *flags, "--cert", args.identity, "--key", args.identity])


main(publish=publish, subscribe=subscribe, serve=serve)
