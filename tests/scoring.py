"""A model's estimates from tracks that a test has made or altered."""

from types import SimpleNamespace

from aupt.model.inference import Inference
from aupt.pipeline.clip_features import ClipFeatures, open_spool
from aupt.pipeline.resting_face import find_resting_faces
from aupt.pipeline.stream import CHUNK_SIZE, Stream


def gather(stretches, subset, spool, chunk_size=CHUNK_SIZE, probe=None):
    """The first face's features and trajectory."""
    features, space = ClipFeatures(subset, spool), subset.space
    stream = Stream(stretches, space.settings, space.fps, subset.context, chunk_size, probe=probe)
    for chunk in stream:
        features.add(chunk)
    return features, stream.trajectories[0]


def rest_of(trajectory, probe=None):
    return find_resting_faces([SimpleNamespace(neutral=None)], [trajectory], None, probe)[0]


def estimate(track, model, chunk_size=CHUNK_SIZE, rules=None):
    inference = Inference(model, rules)
    with open_spool() as spool:
        features, trajectory = gather([(track,)], inference.subset, spool, chunk_size, model.probe)
        return inference.estimate(features, trajectory, rest_of(trajectory, model.probe))
