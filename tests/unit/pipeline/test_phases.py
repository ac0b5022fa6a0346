from geogenius.pipeline.phases import PHASES
from tests.support import attempts


def test_phases_are_listed_in_the_order_that_the_catalog_requires():
    assert [phase.name for phase in PHASES if not phase.requires_publish] == attempts.PHASES
    assert [phase.name for phase in PHASES] == [*attempts.PHASES, "publishing"]
