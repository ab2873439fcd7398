"""A model's estimates from tracks that a test has made or altered."""

from aupt.model.inference import Inference
from aupt.pipeline.clip_features import ClipFeatures, open_spool
from aupt.pipeline.stream import CHUNK_SIZE, Stream


def gather(stretches, subset, spool, chunk_size=CHUNK_SIZE):
    """The first face's features and trajectory."""
    features, space = ClipFeatures(subset, spool), subset.space
    for chunk in (
        stream := Stream(stretches, space.settings, space.fps, subset.context, chunk_size)
    ):
        features.add(chunk)
    return features, stream.trajectories[0]


def estimate(track, model, chunk_size=CHUNK_SIZE):
    inference = Inference(model)
    with open_spool() as spool:
        features, trajectory = gather([(track,)], inference.subset, spool, chunk_size)
        shapes = trajectory.shapes
        rest = shapes.median(0).values if len(shapes) else shapes.new_zeros(shapes.shape[1:])
        return inference.estimate(features, trajectory, rest)
