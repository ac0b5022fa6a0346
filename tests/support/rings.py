"""Generators of random rings."""

import numpy as np


def shuffle_rings(rings, rng):
    """Return the rings in random order, each with a random direction and starting vertex."""
    return [
        np.roll(rings[index], rng.integers(len(rings[index])), axis=0)[:: rng.choice([1, -1])]
        for index in rng.permutation(len(rings))
    ]


def generate_nested_rings(rng, x, y, radius, depth):
    """Yield (ring, depth) for a star-shaped ring and those nested in it, none of which cross."""
    angles = np.linspace(0, 2 * np.pi, rng.integers(8, 14), endpoint=False)
    radii = radius * rng.uniform(0.9, 1, len(angles))
    yield np.column_stack([x + radii * np.cos(angles), y + radii * np.sin(angles)]), depth
    for offset in (-0.4, 0.4)[: rng.integers(3) if depth < 4 else 0]:
        yield from generate_nested_rings(rng, x + offset * radius, y, 0.35 * radius, depth + 1)
