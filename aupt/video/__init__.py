"""Decoding: video files and folders of numbered frames, one upright frame at a time."""

from aupt.video.finding import find_videos, open_video
from aupt.video.frame import Frame, Video

__all__ = ["Frame", "Video", "find_videos", "open_video"]
