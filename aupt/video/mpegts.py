"""Noticing that an MPEG-TS file was cut off, although it states no length of its own.

The file is a series of transport packets of 188 bytes. These carry, in pieces, the larger PES
packets that hold pictures or sound (ISO/IEC 13818-1, sections 2.4.3.2 and 2.4.3.6).
"""

import io
from pathlib import Path

_SYNC_BYTE = 0x47
_PACKET_BYTES = 188
_STRIDES = (188, 192, 204)
"""From one packet to the next: M2TS adds a time stamp to each, and DVB adds parity bytes."""
_TAIL_BYTES = 1 << 17
"""Twice the longest PES packet that can state its length."""


def ends_inside_a_packet(path: Path) -> bool:
    """Whether the file stops within a transport packet, or a PES packet that states its length."""
    with path.open("rb") as file:
        file.seek(max(file.seek(0, io.SEEK_END) - _TAIL_BYTES, 0))
        packets = _split_packets(file.read())
    if packets and len(packets[-1]) < _PACKET_BYTES:
        return True
    missing: dict[int, int] = {}  # For each stream, the bytes that its latest PES packet lacks.
    for packet in packets:
        stream, starts_pes = int.from_bytes(packet[1:3]) & 0x1FFF, packet[1] & 0x40
        has_adaptation_field = packet[3] & 0x20
        payload = packet[5 + packet[4] :] if has_adaptation_field else packet[4:]
        if starts_pes and payload.startswith(b"\0\0\1"):
            missing[stream] = 6 + int.from_bytes(payload[4:6])
        missing[stream] = missing.get(stream, 0) - len(payload)
    return any(count > 0 for count in missing.values())


def _split_packets(tail: bytes) -> list[bytes]:
    """The transport packets, found by their sync bytes. There are none if these are irregular."""
    for stride in _STRIDES:
        # Another byte of the header can equal the sync byte throughout, so a whole end comes first.
        for last_length in (*range(_PACKET_BYTES, stride + 1), *range(_PACKET_BYTES - 1, 0, -1)):
            if set(tail[-last_length::-stride]) == {_SYNC_BYTE}:
                starts = range((len(tail) - last_length) % stride, len(tail), stride)
                return [tail[start : start + _PACKET_BYTES] for start in starts]
    return []
