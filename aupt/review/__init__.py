"""``aupt review``: a local page on which a person corrects events beside the video.

The page (page/) sends each edit as a ``Change`` (changes.py). The server (server.py, behind
guard.py) hands it to the video's ``Document`` (document.py), which writes the files that
``aupt summarize`` reads. The browser decodes no video: it gets each frame as a picture
(pictures.py) and the sound as a WAV file (wav.py), so every format works and every frame is exact.
"""
