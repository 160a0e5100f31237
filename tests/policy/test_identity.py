from pathlib import Path

import pytest

from funduscope.photos.dates import settle_dates
from funduscope.photos.header import Header
from funduscope.photos.names import from_name, is_placeholder
from funduscope.policy import claims
from funduscope.policy.facts import Identity


@pytest.mark.parametrize(
    ("name", "person", "eye", "visit"),
    [
        ("12_left", "12", "left", ""),
        ("12_l1", "12", "left", ""),
        ("0_left", "0", "left", ""),
        ("12_OD", "12", "right", ""),
        ("12OD", "12", "right", ""),
        ("P-12 RE", "P-12", "right", ""),
        ("P-0012-os_2", "P-0012", "left", ""),
        ("R-12_OS", "R-12", "left", ""),
        ("L12_R", "L12", "right", ""),
        ("患者7 RIGHT", "患者7", "right", ""),
        ("2419_24_RE_F2_LS", "2419", "right", "24"),
        ("56_OS_macula", "56", "left", ""),
        ("56_disc_OS", "56", "left", ""),
        ("56 left eye (2)", "56", "left", ""),
        ("56_OS - Copy", "56", "left", ""),
        ("Copy of 56_OS", "56", "left", ""),
        ("56_OD_OS", "56", "", ""),
        ("9001_20250102_081530_Color_R_001", "9001", "right", "2025-01-02"),
        ("9001_20250102081530_OS", "9001", "left", "2025-01-02"),
        ("9001_OD_2025-01-02_08-15-30", "9001", "right", "2025-01-02"),
        ("2025-01-02_9001_OD", "9001", "right", "2025-01-02"),
        ("20250102_123401_OD", "", "right", "2025-01-02"),
        ("9001_25.01.2025_L", "9001", "left", "2025-01-25"),
        ("9001_19500131_20250102_R", "9001_19500131", "right", "2025-01-02"),
        ("19850412-1234_OD", "19850412-1234", "right", ""),
        ("19850412_OD", "", "right", ""),
        ("20250102_001_OD", "20250102_001", "right", "2025-01-02"),
        ("Topcon3_R_9001", "", "right", ""),
        ("9001/right", "9001", "right", ""),
        ("9001/OS_macula_2", "9001", "left", ""),
        ("9001/2025-01-02/left", "9001", "left", "2025-01-02"),
        ("9001/20250102_081530_R", "9001", "right", "2025-01-02"),
        ("day1/right", "", "right", ""),
        ("2025-01-02/right", "", "right", ""),
        ("9001/OD_0042", "", "right", ""),
        ("IDRiD_001", "", "", ""),
        ("000c1434d8d7", "", "", ""),
        ("photo_left", "", "left", ""),
        ("IMG_left_0042", "", "left", ""),
        ("IMG_0042_OD", "", "right", ""),
        ("Image1_OD", "", "right", ""),
        ("DSC00012 L", "", "left", ""),
        ("000000_OD", "", "right", ""),
        ("2024-03-01_right", "", "right", "2024-03-01"),
        ("15-03-2024_OD", "", "right", "2024-03-15"),
        ("15.03.24_OD", "", "right", "2024-03-15"),
        ("15032024_OD", "", "right", "2024-03-15"),
        ("15Mar2024_OD", "", "right", "2024-03-15"),
        ("March 15 2024 OD", "", "right", "2024-03-15"),
    ],
)
def test_common_names(name, person, eye, visit):
    named = from_name(Path("/clinic") / f"{name}.jpg")
    assert (named.person, named.eye, named.visit) == (person, eye, visit)


def test_ids_that_many_people_share_are_no_ids():
    shared = "unknown|UNK|N/A|#N/A|?|-|0|000000|99999999|Not known|TBC|anon|#REF!|#####|NULL|nan"
    mangled = "1.23457E+11|1,23457E+11|1E+15|2024-03-01|1-Mar"
    assert all(map(is_placeholder, f"{shared}|{mangled}".split("|")))
    real = "7|007|111|999|12345|1E5|P-12|Müller 7|Nan Li|ANON-0042|123456|123456789012|1-2"
    assert not any(map(is_placeholder, real.split("|")))


def test_spellings_of_one_day_are_one_visit():
    spellings = [
        "2024-03-25", "2024-03-25 10:15:00", "2024-03-25T10:15Z", "2024/3/25", "20240325",
        "25/03/2024", "3/25/24 9:05 AM", "25.03.2024", "25-Mar-24", "Monday, March 25th, 2024",
        "25. März 2024", "2024年3月25日", "45376", "45376.43",
    ]  # fmt: skip
    assert set(settle_dates(spellings).values()) == {"2024-03-25"}


def test_the_order_of_day_and_month_comes_from_the_column_or_stays_open():
    assert settle_dates(["03/04/2024", "25/04/2024"])["03/04/2024"] == "2024-04-03"
    assert settle_dates(["03/04/2024", "04/25/2024"])["03/04/2024"] == "2024-03-04"
    assert settle_dates(["03.04.2024", "2024-04-03"])["03.04.2024"] == "2024-04-03"
    assert settle_dates(["03/04/2024", "2024-04-03"])["03/04/2024"] == "03/04/2024"
    assert set(settle_dates(["3/4/2024", "03/04/2024 10:15"]).values()) == {"03/04/2024"}
    assert settle_dates(["baseline", "2"]) == {"baseline": "baseline", "2": "2"}


def test_a_pattern_may_read_folders():
    pattern = claims.compile_pattern(r"(?P<person>[^/]+)/(?P<visit>[^/]+)/(?P<eye>OD|OS)")
    found = claims.from_pattern(Path("/site/ann/2025-01-02/os.png"), pattern)
    assert found == Identity("ann", "/site", "2025-01-02", "left")


def test_a_name_that_contradicts_the_header_leaves_the_eye_unknown():
    history = {"name": [claims.from_name(Path("/a/5_left.dcm"))]}
    for stated, filed in (("right", ""), ("", ""), ("left", "left")):
        assert claims.file_under(history, Header("p", eye=stated)).identity.eye == filed
