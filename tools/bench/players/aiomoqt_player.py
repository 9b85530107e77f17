"""Plays one track to its end with aiomoqt, on the draft that its argument names."""

import asyncio
import contextlib
import sys
from typing import Any
from urllib.parse import urlsplit

from aiomoqt.client import MOQTClient
from reporting import NAMESPACE, TRACK, URL, report

# A stream that PUBLISH_DONE counts may never come.
STRAGGLER_S = 3


def on_object(item: Any, _size: int, _time: int, group: int, _subgroup: int | None) -> None:
    if item.payload:
        report(group, item.object_id)


async def play_track(session: Any, done: asyncio.Future[Any]) -> None:
    ended: asyncio.Queue[None] = asyncio.Queue()
    accepted = await session.subscribe(NAMESPACE, TRACK, wait_response=True, on_object=on_object)
    session.register_stream_end_handler(accepted.track_alias, lambda *_, **__: ended.put_nowait(None))
    stream_count = (await done).stream_count
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(STRAGGLER_S):
            for _ in range(stream_count):
                await ended.get()


async def play() -> None:
    url = urlsplit(URL)
    draft = int(sys.argv[1])
    client = MOQTClient(url.hostname, url.port, path=url.path, use_quic=False, verify_tls=False, supported_drafts=draft)
    async with client.connect() as session:
        await session.client_session_init()
        # PUBLISH_DONE can come in one packet with SUBSCRIBE_OK, so its handler must be there first.
        done = asyncio.get_running_loop().create_future()
        session.register_publish_done_handler(0, done.set_result)
        playing = asyncio.create_task(play_track(session, done))
        await asyncio.wait([playing, asyncio.create_task(session.async_closed())], return_when=asyncio.FIRST_COMPLETED)
        if not playing.done():
            sys.exit("the session ended before the track")
        playing.result()


asyncio.run(play())
