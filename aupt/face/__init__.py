"""Faces: finding and following them, their 478 landmarks, and their registered pictures."""

from aupt.face.settings import TrackingSettings
from aupt.face.shape import face_box, frontalise, head_pose
from aupt.face.track import Track
from aupt.face.tracker import FaceTracker

__all__ = ["FaceTracker", "Track", "TrackingSettings", "face_box", "frontalise", "head_pose"]
