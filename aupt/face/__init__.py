"""Face tracking: from video frames to each face's 478 landmarks and its registered image.

`tracker` drives the steps. `finder` runs the `detector` and the `mesh` on crops of a frame,
`association` decides which face is whose, by its `signature`, and `registration` aligns each face
to a template. `visibility` and `conditions` note how well it can be seen.
"""

from aupt.face.landmarks import face_box, frontalise, head_pose
from aupt.face.track import Track
from aupt.face.tracker import FaceTracker, TrackingSettings

__all__ = ["FaceTracker", "Track", "TrackingSettings", "face_box", "frontalise", "head_pose"]
