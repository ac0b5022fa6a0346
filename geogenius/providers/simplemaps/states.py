"""The state of each county FIPS prefix, and the state codes that only the USPS defines."""

# FIPS 5-2. The Freely Associated States and the minor outlying islands are omitted: see USPS_ONLY_STATES.
_PREFIXES_AND_STATES = """
    01 AL  02 AK  04 AZ  05 AR  06 CA  08 CO  09 CT  10 DE  11 DC  12 FL  13 GA  15 HI  16 ID  17 IL
    18 IN  19 IA  20 KS  21 KY  22 LA  23 ME  24 MD  25 MA  26 MI  27 MN  28 MS  29 MO  30 MT  31 NE
    32 NV  33 NH  34 NJ  35 NM  36 NY  37 NC  38 ND  39 OH  40 OK  41 OR  42 PA  44 RI  45 SC  46 SD
    47 TN  48 TX  49 UT  50 VT  51 VA  53 WA  54 WV  55 WI  56 WY  60 AS  66 GU  69 MP  72 PR  78 VI
""".split()  # noqa: SIM905

STATE_BY_FIPS_PREFIX = dict(zip(_PREFIXES_AND_STATES[::2], _PREFIXES_AND_STATES[1::2], strict=True))

USPS_ONLY_STATES = ("AA", "AE", "AP", "FM", "MH", "PW")
"""Military mail and the Freely Associated States, which the Census does not define."""
