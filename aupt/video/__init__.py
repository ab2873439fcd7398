"""Decoding: videos, folders of numbered frames and photographs, one upright frame at a time."""

from aupt.video.finding import find_photos, find_videos, open_video
from aupt.video.frame import Frame, Video
from aupt.video.photo import Photo

__all__ = ["Frame", "Photo", "Video", "find_photos", "find_videos", "open_video"]
