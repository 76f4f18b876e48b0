"""The size in which an agent is shown a picture, and in which it names pixels.

Clients shrink a larger one without saying so, and the model's pixels would then be of a size that nobody knows.
"""

_WIDEST, _HIGHEST = 1280, 768

type Size = tuple[int, int]


def shown_size(size: Size) -> Size:
    share = min(1.0, _WIDEST / size[0], _HIGHEST / size[1])
    return max(round(size[0] * share), 1), max(round(size[1] * share), 1)


def rescaled(u: float, v: float, size: Size, to: Size) -> tuple[float, float]:
    """A pixel of one size in another. Whole numbers are the middles of pixels."""
    return (u, v) if size == to else ((u + 0.5) * to[0] / size[0] - 0.5, (v + 0.5) * to[1] / size[1] - 0.5)
