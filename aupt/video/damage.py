"""Which frames of a stream were harmed by a lost or garbled packet."""

import av


class Damage:
    """A decoder patches a hole with old pixels, and the frames up to a key frame copy the patch."""

    def __init__(self) -> None:
        self.in_last_packet = False
        self._due: list[int] = []
        self._lasting = False

    def note(self, packet: av.Packet) -> None:
        """Packets come some frames ahead of what is decoded from them."""
        if packet.size:
            self.in_last_packet = packet.is_corrupt
        if packet.is_corrupt:
            self._due.append(packet.dts or 0)

    def reaches(self, frame: av.VideoFrame) -> bool:
        later = [ticks for ticks in self._due if frame.pts is not None and frame.pts < ticks]
        struck, self._due = frame.is_corrupt or later != self._due, later
        self._lasting = struck or (self._lasting and not frame.key_frame)
        return self._lasting
