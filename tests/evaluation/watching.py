"""A Hydra callback that logs each pass over a video, in whichever process a job runs."""

import os
from pathlib import Path

from hydra.experimental.callback import Callback

from aupt.api import experiment
from aupt.face import FaceTracker
from aupt.video.file import VideoFile


def logging_to(log):
    """(class, name, replacement) for the methods that decode and track."""
    decode, track = VideoFile._decode, FaceTracker.track

    def note(line):
        with Path(log).open("a") as file:
            print(line, file=file)

    def logged_decode(video, *arguments):
        note(f"decode {video.path.name}")
        return decode(video, *arguments)

    def logged_track(tracker, video, *arguments):
        note(f"track {video.path.name}")
        return track(tracker, video, *arguments)

    return [(VideoFile, "_decode", logged_decode), (FaceTracker, "track", logged_track)]


class Watch(Callback):
    def on_job_start(self, config, **_):
        if log := os.environ.pop("AUPT_TEST_LOG", None):  # Once in each process.
            for patch in logging_to(log):
                setattr(*patch)
            experiment.render_report = lambda *_: ""  # It is half of so small a job's time.
