"""moq-rs as a publisher, a subscriber and a relay. It offers every protocol that it has, so the other end chooses."""

import asyncio
from argparse import Namespace
from urllib.parse import urlsplit

import moq
from common import OBJECTS, TRACK, main, next_line, objects, report, say


def connect(args: Namespace) -> moq.Client:
    return moq.Client(args.url, tls_verify=False, bind="127.0.0.1:0", websocket_enabled=False, reconnect=False)


async def publish(args: Namespace) -> None:
    async with connect(args) as client:
        broadcast = client.create_broadcast(args.namespace)
        track = broadcast.publish_track(TRACK)
        broadcast.announce()
        say("ready")
        await track.used()
        async for _group, index, payload in objects():
            if index == 0:
                group = track.append_group()
            group.write_frame(payload)
            if index == OBJECTS - 1:
                group.finish()
        await next_line()


async def subscribe(args: Namespace) -> None:
    async def read_group(group: moq.GroupConsumer) -> None:
        index = 0
        async for frame in group:
            report(group.sequence, index, frame.payload)
            index += 1

    async def read_track(client: moq.Client) -> None:
        broadcast = await client.announced_broadcast(args.namespace)
        track = await broadcast.subscribe_track(TRACK, moq.Subscription(max_age_us=10_000_000))
        async with asyncio.TaskGroup() as readers:
            async for group in track.groups_as_arrived():
                readers.create_task(read_group(group))

    async with connect(args) as client, asyncio.TaskGroup() as tasks:
        say("ready")
        reading = tasks.create_task(read_track(client))
        await next_line()
        reading.cancel()


async def serve(args: Namespace) -> None:
    async with moq.Server(urlsplit(args.url).netloc, tls_cert=[args.identity], tls_key=[args.identity]) as server:
        say("ready")
        await server.serve()


main(publish=publish, subscribe=subscribe, serve=serve)
