"""A release of any size that has rows in every table."""

import math

from tests.support.files import build_feature, build_geojson


def build_grid_sources(builder, zone_count, shift=0):
    """Return the sources of one region and its square zones, in the degree north-east of (`shift`, 0)."""
    side_count = math.isqrt(zone_count)
    zones = [
        build_feature(
            f"z{column}-{row}",
            tuple(
                value / side_count + offset
                for value, offset in zip((column, row, column + 1, row + 1), (shift, 0) * 2, strict=True)
            ),
            f"{spell_number(column)} {spell_number(row + side_count)}",
            post=f"p{column}-{row}",
        )
        for column in range(side_count)
        for row in range(side_count)
    ]
    return (
        builder.build_source(build_geojson(build_feature("r", (shift, 0, shift + 1, 1))), area_type="region"),
        builder.build_source(
            build_geojson(*zones), code_properties=[{"type": "post", "property": "post"}], attribute_properties=["post"]
        ),
    )


def spell_number(number):
    """Return a word of five letters that is unlike the words of other numbers."""
    return "".join(chr(ord("a") + (number + 1) * 7_368_787 // 26**position % 26) for position in range(5))
