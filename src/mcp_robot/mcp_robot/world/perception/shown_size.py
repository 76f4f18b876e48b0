"""Limits the size of the images that an agent is shown, and in which it names pixels.

Clients shrink a larger image without saying so, and the agent's pixels would then refer to an unknown size.
"""

_WIDEST, _HIGHEST = 1280, 768

type Size = tuple[int, int]


def shown_size(size: Size) -> Size:
    share = min(1.0, _WIDEST / size[0], _HIGHEST / size[1])
    return max(round(size[0] * share), 1), max(round(size[1] * share), 1)


def rescaled(u: float, v: float, size: Size, to: Size) -> tuple[float, float]:
    """Converts a pixel from an image of `size` to one of size `to`. Whole numbers are the centres of pixels."""
    return (u, v) if size == to else ((u + 0.5) * to[0] / size[0] - 0.5, (v + 0.5) * to[1] / size[1] - 0.5)
