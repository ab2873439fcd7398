"""How quickly ``aupt review`` opens an hour with 5,000 events, and how smoothly it drags.

``python -m benchmarks.review [VIDEO]`` needs Playwright and ``chromium``. The video, by default the
demo clip, must be an MP4 at a constant rate. It is repeated to fill the hour.
"""

import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import av
import numpy as np
from playwright.sync_api import Page, sync_playwright

from aupt import DEMO_CLIP
from aupt.facs import Estimate, Event, Times
from aupt.formats.results.tables import PLACEMENT, events_table, frames_table, write_csv
from aupt.study.members import Member, Study
from aupt.video import open_video

AUS = (1, 2, 4, 5, 6, 10, 12, 25, 26, 43, 45)
EVENTS_PER_AU, HOUR_S, MOVES = 455, 3600, 120
_TIME_FRAMES = """() => {
    window.steps = [];
    let last = performance.now();
    const tick = (now) => (steps.push(now - last), (last = now), requestAnimationFrame(tick));
    requestAnimationFrame(tick);
}"""


def write_video(clip: Path, path: Path) -> tuple[Times, int, int]:
    """Repeat a clip without encoding it again. Returns the frames' times, width and height."""
    with av.open(clip) as source, av.open(path, "w") as target:
        video = source.streams.video[0]
        stream = target.add_stream_from_template(video)
        packets = [packet for packet in source.demux(video) if packet.size]
        ticks, rate = sum(p.duration or 0 for p in packets), float(video.average_rate or 25)
        repeats = round(HOUR_S * rate / len(packets))
        for shift in range(0, repeats * ticks, ticks):
            for old in packets:
                new = av.Packet(bytes(old))
                new.pts, new.dts = (old.pts or 0) + shift, (old.dts or 0) + shift
                new.time_base, new.is_keyframe = old.time_base, old.is_keyframe
                new.stream, new.duration = stream, old.duration
                target.mux(new)
        return (
            np.arange(repeats * len(packets)) / rate,
            video.codec_context.width,
            video.codec_context.height,
        )


def write_result(folder: Path, time_s: Times, width: int, height: int) -> None:
    """Write made-up scores and events, with all the columns that ``predict`` writes."""
    random, length, estimates = np.random.default_rng(0), len(time_s), {}
    for au in AUS:
        curve, events = 0.1 * random.random(length), []
        for slot in range(0, length, length // EVENTS_PER_AU)[:EVENTS_PER_AU]:
            start, first, last, end = (slot + random.integers(5, 45, 4).cumsum()).tolist()
            events.append(event := Event(start, end, (first, last)))
            shape = np.interp(range(start, end + 1), [start, first, last, end], [0, 1, 1, 0])
            curve[event.frames] += random.uniform(0.5, 0.9) * shape
        levels = random.random((length, 3))
        estimates[f"AU{au}"] = Estimate(curve, tuple(events), curve, levels, np.zeros(length))
    placement = np.zeros((length, len(PLACEMENT)))
    placement[:, :3] = width / 2, height / 2, height / 2
    frames = frames_table(0, time_s, np.ones(length, bool), placement, estimates)
    write_csv(frames, folder / "hour.frames.csv")
    write_csv(events_table(0, time_s, estimates), folder / "hour.events.csv")


def drag(page: Page, name: str, selector: str, x: float, y: float, distance: float) -> None:
    """Drag from shares of an element's width and height, and report the time between repaints."""
    box = page.locator(selector).bounding_box()
    assert box
    x, y = box["x"] + x * box["width"], box["y"] + y * box["height"]
    page.mouse.move(x, y)
    page.mouse.down()
    page.evaluate("steps.length = 0")
    page.mouse.move(x + distance, y, steps=MOVES)
    median, slow = np.percentile(page.evaluate("steps"), [50, 95])
    page.mouse.up()
    print(f"{name}: {median:.0f} ms between repaints, and {slow:.0f} ms at the 95th percentile")


def measure(page: Page, link: str, length: int) -> None:
    """Go through the page as a coder would."""
    page.goto(link)
    # Unlike wait_for_selector, this looks at every repaint.
    opened = page.wait_for_function("() => face.dataset.frame && performance.now() / 1000")
    print(f"Open, with the first picture: {opened.json_value():.2f} s")
    page.wait_for_selector("[data-command=restore]:enabled")
    page.evaluate(_TIME_FRAMES)

    page.keyboard.press("n")
    page.keyboard.press("Shift+R")
    page.wait_for_selector(".moment:last-child.here")
    end = page.evaluate("parseFloat(playhead.style.translate) / ruler.clientWidth")
    drag(page, "Dragging an event's end", ".lane.current canvas", end + 0.002, 0.8, 40)
    page.wait_for_selector("[data-command=undo]:enabled")
    page.wait_for_selector("#saved[data-state=saved]")
    began = time.perf_counter()
    with page.expect_response("**/changes"):
        page.keyboard.press("Delete")
    print(f"Saving a change: {time.perf_counter() - began:.2f} s")
    began = time.perf_counter()
    page.keyboard.press("End")
    page.wait_for_function(f"() => face.dataset.frame == {length - 1}")
    print(f"Jumping to the last frame: {time.perf_counter() - began:.2f} s")
    drag(page, "Dragging through the hour", "#overview", 0.1, 0.5, 600)

    page.keyboard.press("Home")
    page.keyboard.press("Space")
    page.wait_for_timeout(5000)
    print(f"After playing for 5 s: {page.inner_text('#time')}")


def main(clip: Path) -> None:
    with tempfile.TemporaryDirectory() as name, sync_playwright() as playwright:
        time_s, width, height = write_video(clip, video := Path(name, "hour.mp4"))
        member = Member("hour", str(video), signature=open_video(video).signature())
        Study(Path(name), {}, [member]).save()
        write_result(Path(name), time_s, width, height)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        command = [sys.executable, "-m", "aupt", "review", name, "--no-browser"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                assert server.stdout
                measure(page, server.stdout.readline().strip(), len(time_s))
            finally:
                server.terminate()


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else DEMO_CLIP)
