"""MediaPipe's side of `benchmarks.accuracy`: `PYTHON accuracy_peer.py TASK OUTPUT VIDEO...`.

It runs in MediaPipe's own environment, and saves each video's blendshapes as AU scores.
"""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import cv2
import mediapipe
import numpy as np
from mediapipe.tasks.python import BaseOptions, vision

SIDED = {
    "AU2": "browOuterUp",
    "AU4": "browDown",
    "AU5": "eyeWide",
    "AU6": "cheekSquint",
    "AU7": "eyeSquint",
    "AU9": "noseSneer",
    "AU10": "mouthUpperUp",
    "AU12": "mouthSmile",
    "AU15": "mouthFrown",
    "AU43": "eyeBlink",
    "AU45": "eyeBlink",
}
BLENDSHAPES = {au: [f"{name}Left", f"{name}Right"] for au, name in SIDED.items()} | {
    "AU1": ["browInnerUp"],
    "AU17": ["mouthShrugLower"],
    "AU18": ["mouthPucker"],
    "AU25": ["jawOpen"],
    "AU26": ["jawOpen"],
}


def scores_of(task: str, path: str) -> np.ndarray:
    """A record for each frame, with a field for each AU. It is 0 where no face is found."""
    options = vision.FaceLandmarkerOptions(
        BaseOptions(task), vision.RunningMode.VIDEO, output_face_blendshapes=True
    )
    capture, rows = cv2.VideoCapture(path), list[tuple[float, ...]]()
    period_ms = 1000 / capture.get(cv2.CAP_PROP_FPS)
    with vision.FaceLandmarker.create_from_options(options) as landmarker:
        while (image := capture.read()[1]) is not None:
            rgb = mediapipe.Image(
                mediapipe.ImageFormat.SRGB, cv2.cvtColor(image, cv2.COLOR_BGR2RGB)
            )
            faces = landmarker.detect_for_video(rgb, round(len(rows) * period_ms)).face_blendshapes
            found = {shape.category_name: shape.score for face in faces for shape in face}
            means = (np.mean([found.get(n, 0) for n in names]) for names in BLENDSHAPES.values())
            rows.append(tuple(map(float, means)))
    return np.array(rows, [(au, float) for au in BLENDSHAPES])


if __name__ == "__main__":
    task, output, *videos = sys.argv[1:]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        np.savez(output, *pool.map(partial(scores_of, task), videos))
