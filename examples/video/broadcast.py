"""A live test picture and tone from ffmpeg, sent by moq-rs as the broadcast "demo".

broadcast.py serve        A relay on 127.0.0.1 and a publisher. Prints the relay's URL and certificate hash.
broadcast.py relay        The relay alone.
broadcast.py publish URL  Publishes to a relay, without checking its certificate.
"""

import asyncio
import itertools
import os
import subprocess
import sys
from pathlib import Path

import moq

CLIP = Path(__file__).parent / "node_modules" / ".cache" / "clip.mp4"
FFMPEG = "ffmpeg -nostdin -loglevel error".split()
# 15 frames a second, and a keyframe each second. moq-rs starts a group at each keyframe.
ENCODE = """-f lavfi -i testsrc2=size=160x90:rate=15 -f lavfi -i sine=sample_rate=16000 -t 64
    -c:v libx264 -preset ultrafast -tune zerolatency -pix_fmt yuv420p -g 15 -b:v 150k -c:a aac -b:a 12k""".split()
FRAGMENT = "-c copy -f mp4 -movflags cmaf+separate_moof+delay_moov+skip_trailer -frag_duration 1 -".split()


def encode_clip() -> None:
    """Once, so that a run spends no CPU on encoding."""
    if CLIP.exists():
        return
    CLIP.parent.mkdir(parents=True, exist_ok=True)
    unfinished = CLIP.with_name(f"{os.getpid()}.mp4")
    subprocess.run([*FFMPEG, *ENCODE, unfinished], check=True)
    unfinished.replace(CLIP)


async def keep_catalog_fresh(broadcast: moq.BroadcastProducer) -> None:
    """On drafts 15 and 16, moq-rs sends a late joiner an empty catalog group. The player needs the next one."""
    for tick in itertools.count():
        broadcast.set_catalog_section("tick", tick)
        await asyncio.sleep(0.5)


async def feed(broadcast: moq.BroadcastProducer) -> None:
    # ffmpeg ends by itself when this process does, since its output then has no reader.
    loop = ["-loglevel", "fatal", "-re", "-stream_loop", "-1", "-i", CLIP]
    ffmpeg = await asyncio.create_subprocess_exec(*FFMPEG, *loop, *FRAGMENT, stdout=subprocess.PIPE)
    media = broadcast.publish_container_stream(moq.ContainerFormat.FMP4)
    broadcast.announce()
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(keep_catalog_fresh(broadcast))
        while chunk := await ffmpeg.stdout.read(65536):
            media.write(chunk)
        raise RuntimeError(f"ffmpeg ended with {await ffmpeg.wait()}")


async def publish(url: str) -> None:
    async with moq.Client(url, tls_verify=False, bind="127.0.0.1:0", websocket_enabled=False) as client:
        await feed(client.create_broadcast("demo"))


async def relay(with_publisher: bool) -> None:
    async with moq.Server("127.0.0.1:0", tls_generate=["localhost"]) as server, asyncio.TaskGroup() as tasks:
        url = f"https://{server.local_addr}"
        if with_publisher:
            tasks.create_task(publish(url))
        print(url, server.cert_fingerprints()[0], flush=True)
        await server.serve()


match sys.argv[1:]:
    case ["serve" | "relay" as role]:
        job = relay(with_publisher=role == "serve")
    case ["publish", url]:
        job = publish(url)
    case _:
        sys.exit(__doc__)
encode_clip()
asyncio.run(job)
