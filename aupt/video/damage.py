"""Finding the frames that a lost or garbled packet has harmed."""

import av


class DamageTracker:
    """Follows one stream's packets and frames, and tells which frames are damaged.

    A decoder patches a hole with old pixels, and the frames up to the next key frame copy the
    patch. So damage lasts until then.

    Attributes:
        last_packet_corrupt: The demuxer found the latest packet incomplete.
        last_picture_corrupt: The decoder had to patch the picture of the latest packet.
    """

    def __init__(self) -> None:
        self.last_packet_corrupt = False
        self.last_picture_corrupt = False
        self._last_pts: int | None = None
        self._corrupt_dts: list[int] = []
        self._damaged = False

    def add_packet(self, packet: av.Packet) -> None:
        """Call this with every packet before decoding it. Its frame can come some packets later."""
        if packet.size:
            self.last_packet_corrupt, self.last_picture_corrupt = packet.is_corrupt, False
            self._last_pts = packet.pts
        if packet.is_corrupt:
            self._corrupt_dts.append(packet.dts or 0)

    def is_damaged(self, frame: av.VideoFrame) -> bool:
        """Whether the frame is damaged. Call this once with every decoded frame, in order."""
        if frame.is_corrupt and frame.pts == self._last_pts:
            self.last_picture_corrupt = True
        later = [dts for dts in self._corrupt_dts if frame.pts is not None and frame.pts < dts]
        hit, self._corrupt_dts = frame.is_corrupt or later != self._corrupt_dts, later
        self._damaged = hit or (self._damaged and not frame.key_frame)
        return self._damaged
