"""A z-buffer rasteriser. Pixel (row, column) is sampled at y = row + 0.5, x = column + 0.5."""

import math

import numba
import numpy as np


@numba.njit(inline="always")
def _corners(triangles: np.ndarray, index: int) -> tuple[np.uint32, np.uint32, np.uint32]:
    """Unsigned, which spares every look-up the check for a negative index."""
    row = np.uint32(index)
    return np.uint32(triangles[row, 0]), np.uint32(triangles[row, 1]), np.uint32(triangles[row, 2])


@numba.njit(cache=True, error_model="numpy")
def rasterise(
    points: np.ndarray, triangles: np.ndarray, height: int, width: int, one_sided: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """The nearest triangle at each pixel (-1 for none) and its depth, both (height, width).

    `points` is (V, 3): x and y in pixels and a depth that grows towards the viewer. The first
    `one_sided` triangles are skipped where they appear clockwise, that is, from behind.
    """
    nearest = np.full((height, width), -1, np.int32)
    depth = np.full((height, width), -np.inf, np.float32)
    half = np.float32(0.5)
    for index in range(len(triangles)):
        a, b, c = _corners(triangles, index)
        ax, ay, az = points[a, 0], points[a, 1], points[a, 2]
        bx, by, bz = points[b, 0], points[b, 1], points[b, 2]
        cx, cy, cz = points[c, 0], points[c, 1], points[c, 2]
        area = (bx - ax) * (cy - ay) - (cx - ax) * (by - ay)
        if area == 0 or (area > 0 and index < one_sided):
            continue
        top = max(math.ceil(min(ay, by, cy) - half), 0)
        bottom = min(math.ceil(max(ay, by, cy) - half), height)
        if top >= bottom:
            continue
        dz_dx = ((bz - az) * (cy - ay) - (cz - az) * (by - ay)) / area
        dz_dy = ((cz - az) * (bx - ax) - (bz - az) * (cx - ax)) / area
        # With corners sorted from the top, triangles that share an edge cut it identically.
        if ay > by:
            ax, ay, az, bx, by, bz = bx, by, bz, ax, ay, az
        if by > cy:
            bx, by, bz, cx, cy, cz = cx, cy, cz, bx, by, bz
        if ay > by:
            ax, ay, az, bx, by, bz = bx, by, bz, ax, ay, az
        ac, ab, bc = (cx - ax) / (cy - ay), (bx - ax) / (by - ay), (cx - bx) / (cy - by)
        for row in range(top, bottom):
            y = np.float32(row) + half
            long = ax + (y - ay) * ac
            short = ax + (y - ay) * ab if y < by else bx + (y - by) * bc
            first = max(math.ceil(min(long, short) - half), 0)
            z = az + (y - ay) * dz_dy + (np.float32(first) + half - ax) * dz_dx
            for column in range(first, min(math.ceil(max(long, short) - half), width)):
                pixel = np.uint64(row), np.uint64(column)
                nearest[pixel] = index if z > depth[pixel] else nearest[pixel]
                depth[pixel] = max(z, depth[pixel])
                z += dz_dx
    return nearest, depth


@numba.njit(cache=True, fastmath=True, error_model="numpy")
def shade(
    nearest: np.ndarray,
    points: np.ndarray,
    triangles: np.ndarray,
    uv: np.ndarray,
    light: np.ndarray,
    texture: np.ndarray,
    background: np.ndarray,
) -> np.ndarray:
    """Colour a picture like `background`, (height, width, 3), from 2x2 samples a pixel.

    `nearest` and `points` are at twice that size. `uv` is (V, 2) in texels. `light` is (V, 7):
    a gain for each colour, a colour that is added, and the share of the creases that shows.
    `texture` is uint8: three colours, and the creases as a gain with 128 for none.
    """
    image = np.zeros(background.shape, np.float32)
    texel, lit = np.empty(4, np.float32), np.empty(7, np.float32)
    one, half = np.float32(1), np.float32(0.5)
    last_u, last_v = np.float32(texture.shape[1] - 1.001), np.float32(texture.shape[0] - 1.001)
    for row in range(len(image)):
        for column in range(background.shape[1]):
            top, left = 2 * row, 2 * column
            done = 0  # a bit for each sample
            for sample in range(4):
                if done >> sample & 1:
                    continue
                # The samples that one triangle covers are coloured once, at their centre.
                index = nearest[top + sample // 2, left + sample % 2]
                count = rows = columns = 0
                for other in range(4):
                    same = nearest[top + other // 2, left + other % 2] == index
                    done |= same << other
                    count += same
                    rows += same * (other // 2)
                    columns += same * (other % 2)
                share = np.float32(count / 4)
                if index < 0:
                    for k in range(3):
                        image[row, column, k] += share * background[row, column, k]
                    continue
                a, b, c = _corners(triangles, index)
                x = np.float32(left + 0.5 + columns / count) - points[a, 0]
                y = np.float32(top + 0.5 + rows / count) - points[a, 1]
                bx, by = points[b, 0] - points[a, 0], points[b, 1] - points[a, 1]
                cx, cy = points[c, 0] - points[a, 0], points[c, 1] - points[a, 1]
                scale = one / (bx * cy - cx * by)
                wb, wc = (x * cy - cx * y) * scale, (bx * y - x * by) * scale
                wa = one - wb - wc
                u = wa * uv[a, 0] + wb * uv[b, 0] + wc * uv[c, 0] - half
                v = wa * uv[a, 1] + wb * uv[b, 1] + wc * uv[c, 1] - half
                u, v = min(max(u, np.float32(0)), last_u), min(max(v, np.float32(0)), last_v)
                u0, v0 = np.uint32(u), np.uint32(v)
                u1, v1 = np.uint32(u0 + 1), np.uint32(v0 + 1)
                du, dv = u - np.float32(u0), v - np.float32(v0)
                for k in range(4):
                    upper = (one - du) * texture[v0, u0, k] + du * texture[v0, u1, k]
                    lower = (one - du) * texture[v1, u0, k] + du * texture[v1, u1, k]
                    texel[k] = (one - dv) * upper + dv * lower
                for k in range(7):
                    lit[k] = wa * light[a, k] + wb * light[b, k] + wc * light[c, k]
                crease = share * (one + lit[6] * (texel[3] / np.float32(128) - one))
                for k in range(3):
                    image[row, column, k] += crease * (texel[k] * lit[k] + lit[3 + k])
    return image
