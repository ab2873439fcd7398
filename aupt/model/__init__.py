"""The trained detectors, from features to scores, phases and events, and their file.

A ``Model`` (model.py) has a ``Detector`` for each AU. ``Inference`` (inference.py) runs it: the
classifiers turn features into margins, the calibration turns margins into scores, the Markov model
decodes a phase for each frame, and events.py groups the phases into events.
"""
