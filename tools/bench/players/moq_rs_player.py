"""Plays one track to its end with moq-rs, 0.4 or 0.5."""

import asyncio
import contextlib
import inspect
import sys

import moq
from reporting import NAMESPACE, TRACK, URL, report

# 0.4 subscribes again at PUBLISH_DONE and never ends a track, so the player also leaves when no more groups come.
GROUPS = 6
IDLE_S = 5
LINGER_S = 0.6


def supported(function: object, **options: object) -> dict[str, object]:
    """The two releases name their options differently."""
    names = inspect.signature(function).parameters
    return {name: value for name, value in options.items() if name in names}


async def play_group(group: moq.GroupConsumer) -> None:
    index = 0
    try:
        async for _frame in group:
            report(group.sequence, index)
            index += 1
    except Exception as error:
        print(f"group {group.sequence} was cut short: {error!r}", file=sys.stderr)


async def play() -> None:
    options = supported(moq.Client, websocket_enabled=False)
    keep_late_groups = supported(moq.Subscription, max_age_us=10_000_000, latency_max_ms=10_000)
    async with moq.Client(URL, tls_verify=False, bind="127.0.0.1:0", **options) as client:
        broadcast = await client.announced_broadcast(NAMESPACE)
        track = await broadcast.subscribe_track(TRACK, moq.Subscription(**keep_late_groups))
        groups = aiter(track.groups_as_arrived())
        players = []
        with contextlib.suppress(StopAsyncIteration, TimeoutError):
            while True:
                group = await asyncio.wait_for(anext(groups), IDLE_S if len(players) < GROUPS else LINGER_S)
                players.append(asyncio.create_task(play_group(group)))
        await asyncio.gather(*players)


asyncio.run(play())
