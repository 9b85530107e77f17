"""The command line and the track that every Python peer shares. src/peer.ts describes both."""

import argparse
import asyncio
import sys
from collections.abc import AsyncIterator, Awaitable, Callable

TRACK = "track"
GROUPS = 3
OBJECTS = 4


def say(line: str) -> None:
    print(line, flush=True)


def report(group: int, index: int, payload: bytes) -> None:
    if payload:
        say(f"object {group}.{index}={bytes(payload).decode()}")


async def objects() -> AsyncIterator[tuple[int, int, bytes]]:
    # A relay starts a subscriber at the live edge, so it must have finished subscribing first.
    await asyncio.sleep(0.5)
    for group in range(GROUPS):
        for index in range(OBJECTS):
            yield group, index, f"g{group}o{index}".encode()
            await asyncio.sleep(0.02)


async def next_line() -> str:
    return await asyncio.to_thread(sys.stdin.readline)


def main(**roles: Callable[[argparse.Namespace], Awaitable[None]]) -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("role", choices=roles)
    for flag in ("draft", "carriage", "identity"):
        parser.add_argument(f"--{flag}", required=True)
    args = parser.parse_args()
    while job := sys.stdin.readline():
        args.url, args.namespace, _hash = job.split()
        asyncio.run(roles[args.role](args))
        say("done")
