"""A clip's subject, followed through the cache of faces."""

from aupt.formats.clip import Clip
from aupt.pipeline.cache import FaceCache
from aupt.pipeline.progress import Advance
from aupt.pipeline.settings import FeatureSettings
from aupt.pipeline.sides import face_on_side
from aupt.pipeline.trace import Trace, Tracer


def follow_subject(
    clip: Clip,
    cache: FaceCache,
    settings: FeatureSettings,
    fps: float,
    advance: Advance = lambda frames: None,
) -> tuple[int, Trace]:
    """Which of the faces followed is the subject's, and its trace."""
    tracers = [Tracer(settings, fps) for _ in range(clip.faces)]
    for tracks in cache.track(clip.video, clip.faces):
        for tracer, track in zip(tracers, tracks, strict=True):
            tracer.feed(track)
        advance(len(tracks[0]))
    traces = [tracer.finish() for tracer in tracers]
    return (face := face_on_side(clip, [trace.x for trace in traces])), traces[face]
