"""What the Python players share: the track that they play, and the report of each object."""

import json
import os

NAMESPACE = "live"
TRACK = "video"
URL = os.environ["MOQTAP_URL"]


def report(group: int, index: int) -> None:
    with open(os.environ["MOQTAP_REPORT"], "a") as file:
        print(json.dumps({"received": {"track": TRACK, "group": group, "object": index}}), file=file)
