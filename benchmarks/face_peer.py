"""MediaPipe's side of `benchmarks.face`. It runs in MediaPipe's own environment.

For each line of input, the path of an .npy file of frames, it saves their landmarks beside that
file and prints the processor time that they took.
"""

import sys
import time
from pathlib import Path

import numpy as np
from mediapipe.python.solutions.face_mesh import FaceMesh


def main() -> None:
    with FaceMesh(refine_landmarks=True) as mesh:
        for line in sys.stdin:
            path = Path(line.rstrip("\n"))
            images = np.load(path, mmap_mode="r")
            start = time.process_time()
            found = [mesh.process(image).multi_face_landmarks for image in images]
            seconds = time.process_time() - start

            landmarks = np.full((len(images), 478, 2), np.nan)
            for row, faces in zip(landmarks, found, strict=True):
                if faces:
                    row[:] = [(point.x, point.y) for point in faces[0].landmark]
            _, height, width, _ = images.shape
            np.save(path.with_name("landmarks.npy"), landmarks * (width, height))
            mesh.process(np.zeros_like(images[0]))  # so that the next video starts afresh
            print(seconds, flush=True)


if __name__ == "__main__":
    main()
