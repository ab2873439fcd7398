"""A result made by hand, and a server for it."""

import asyncio
import socket
import threading
from contextlib import contextmanager

import numpy as np
from aiohttp import web

from aupt.facs import Estimate, Event
from aupt.review.guard import Guard
from aupt.review.routes import make_app
from aupt.review.workspace import Workspace

LENGTH = 200
SMILES = (Event(20, 59, (30, 49)), Event(100, 129, (110, 119)))
BLINK = Event(70, 76, (72, 73))


def face(smiles=SMILES):
    """Two smiles, of which the second is doubtful, a near miss, a blink, and a tracking gap."""
    smile, blink = np.full((2, LENGTH), 0.1)
    for event, score in zip(smiles, (0.99, 0.7), strict=False):
        smile[event.frames] = score
    smile[150:160], blink[BLINK.frames] = 0.45, 0.99
    smile[180:190] = blink[180:190] = np.nan
    return {"AU12": Estimate(smile, smiles, smile), "AU45": Estimate(blink, (BLINK,), blink)}


@contextmanager
def served(root, guard=None, port=0):
    async def run():
        await runner.setup()
        await web.SockSite(runner, listener).start()
        await asyncio.to_thread(done.wait)
        await runner.cleanup()

    guard, done = guard or Guard(), threading.Event()
    runner = web.AppRunner(make_app(Workspace(root), guard), shutdown_timeout=0.1)
    with socket.create_server(("127.0.0.1", port)) as listener:
        (thread := threading.Thread(target=asyncio.run, args=[run()])).start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/{guard.secret}/"
        finally:
            done.set()
            thread.join()
