"""From video to features: the stream of one video, and the runner that works through many.

A video's *frames* are tracked, and resampled to the model's rate as *samples* (resampling.py). The
``Stream`` (stream.py) yields the samples' registered faces in *chunks*, and builds each face's
``Trajectory``: its position, pose and shape over the clip. ``ClipFeatures`` (clip_features.py)
turns the chunks and the trajectory into the features that a model reads.
"""
