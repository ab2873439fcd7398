import numpy as np

from aupt.face.signature import Gallery


def test_a_slow_change_does_not_erase_the_first_look():
    angles = np.linspace(0, np.pi / 2, 200, dtype=np.float32)
    looks = np.stack([np.cos(angles), np.sin(angles)], 1)[:, None].repeat(3, 1)
    gallery = Gallery(looks[0])
    for look in looks:
        gallery.add([look])
    assert min(gallery.similarity(look) for look in looks) > 0.84
    assert gallery.similarity(-looks[100]) < 0
