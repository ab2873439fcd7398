"""MediaPipe's side of `benchmarks.predict`: a thread per core, each on one video at a time."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
from mediapipe.python.solutions.face_mesh import FaceMesh


def faces_in(path: str) -> int:
    capture, found = cv2.VideoCapture(path), 0
    with FaceMesh(refine_landmarks=True) as mesh:
        while (image := capture.read()[1]) is not None:
            found += bool(mesh.process(cv2.cvtColor(image, cv2.COLOR_BGR2RGB)).multi_face_landmarks)
    return found


if __name__ == "__main__":
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        print(sum(pool.map(faces_in, sys.argv[1:])))
