"""The two passes over a corpus's videos: for the times of their frames, and to track the faces."""

from collections.abc import Callable, Sequence
from functools import partial

import torch

from aupt.errors import InputError, Problems
from aupt.face import TrackingSettings
from aupt.facs import Times
from aupt.formats.clip import Clip
from aupt.pipeline.cache import FaceCache
from aupt.pipeline.runner import Runner
from aupt.pipeline.sharding import size_on_disk
from aupt.progress import Advance, Progress
from aupt.video import Video


def read_timestamps(
    clips: Sequence[Clip], cache: FaceCache | None, progress: Progress
) -> list[Times | Problems]:
    """Return each clip's frame times, or why it has none. Only uncached videos are decoded."""
    times: list[Times | Problems | None] = [
        cache.timestamps(clip.video, clip.faces) if cache else None for clip in clips
    ]
    unknown = [index for index, known in enumerate(times) if known is None]
    videos = [clips[index].video for index in unknown]
    bar = progress.task("Checking videos", len(videos))
    for index, decoded in zip(unknown, Runner().map(_start_decoding, videos, bar), strict=True):
        times[index] = decoded
    return [own for own in times if own is not None]


def fill_cache(clips: Sequence[Clip], cache: FaceCache, runner: Runner, progress: Progress) -> None:
    """Track the clips that are not in the cache yet.

    Jobs that run at once share the work: each first skips the videos that another has begun.
    """
    for wait in (False, True):
        missing = [clip for clip in clips if cache.timestamps(clip.video, clip.faces) is None]
        if not missing:
            return
        progress.note(f"Tracked faces are kept in {cache.folder}; see aupt cache")
        missing.sort(key=size_on_disk, reverse=True)
        items = [(clip.video, clip.faces) for clip in missing]
        start = partial(_start_tracking, cache.settings, cache.since_ns, wait)
        list(runner.map(start, items, progress.task("Tracking faces", len(items))))


def _start_decoding(device: torch.device) -> Callable[[Video, Advance], Times | Problems]:
    def decode(video: Video, advance: Advance) -> Times | Problems:
        try:
            return video.timestamps()
        except InputError as error:
            return Problems(error.args)
        finally:
            advance(1)

    return decode


def _start_tracking(
    settings: TrackingSettings, since_ns: int, wait: bool, device: torch.device
) -> Callable[[tuple[Video, int], Advance], None]:
    cache = FaceCache(settings, device, since_ns)
    return lambda item, advance: cache.fill(*item, advance, wait)
