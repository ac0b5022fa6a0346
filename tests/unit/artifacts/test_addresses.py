"""Classification of addresses, without connecting to any."""

import pytest

from geogenius.artifacts.addresses import is_forbidden_address


@pytest.mark.parametrize(
    ("address", "expected"),
    [
        *(
            (address, True)
            for address in ("169.254.169.254", "169.254.0.1", "fe80::1%eth0", "::ffff:169.254.1.1", "fd00:ec2::254")
        ),
        *((address, False) for address in ("127.0.0.1", "10.1.2.3", "169.255.0.1", "::1", "2001:db8::1")),
    ],
)
def test_link_local_and_metadata_addresses_are_forbidden(address, expected):
    assert is_forbidden_address(address) is expected
