"""Each doubt, on facts alone: no file, no database."""

from pathlib import Path

import pytest
from made_up import DAY, result_of

from funduscope.grading.task import RETINOPATHY
from funduscope.photos.header import Header
from funduscope.photos.vessels import Likeness
from funduscope.policy import claims, pairs
from funduscope.policy.cameras import STILL
from funduscope.policy.details import names_agree
from funduscope.policy.facts import Identity, Photograph, person_key
from funduscope.policy.tags import Neighbour
from funduscope.policy.work_out import Facts, work_out

NOON = 1_767_614_400  # Of 2026-01-05.
DISAGREE = "sources-disagree"


def photo(name, kind="healthy", listed=(), header=None, **more):
    """`listed` holds what each manifest said of it, the oldest first."""
    return {"name": name, "kind": kind, "listed": listed, "header": header, **more}


def row(person, **more):
    claim = Identity(person, **more)
    return Identity(person, claims.manifest_scope(claim), **more)


def dicom(person, eye="right", day="2026-01-05", **more):
    return Header(person, str(more), day, eye, taken=day, sop_class="1.2", **more)


def clock(taken):
    return Header(is_dicom=False, taken=taken)


def photograph(number, name, kind, listed, header, side="", days_ago=0, looks=None, **_):
    path = Path("/in", name)
    filing = claims.file_under({"name": [claims.from_name(path)], "manifest": listed}, header)
    return Photograph(
        number, path, f"{number}", NOON - days_ago * DAY, "2026-01-05T12:00:00+00:00", None, "",
        filing, header, result_of(kind, side), "model", "", lookalikes=looks or number,
    )  # fmt: skip


def visits_of(photos, cameras=None):
    files = [photograph(number, **given) for number, given in enumerate(photos, start=1)]
    people, tagged = {}, {}
    for file in files:
        key = person_key(file.identity.person) if file.identity.person else file.handle
        people.setdefault(key, []).append(file)
    likenesses = {}
    for pair in (pair for own in people.values() for pair in pairs.pairs_to_compare(own)):
        if all(eyes := [photos[file.id - 1].get("eye_of") for file in pair]):
            is_same = eyes[0] == eyes[1]
            likenesses[pairs.digests_of(pair)] = Likeness(60, 0.8) if is_same else Likeness(3, 0)

    def neighbours_of(key):
        return lambda wanted: [
            Neighbour(other, file.id, file.identity.visit, file.written)
            for other, theirs in tagged.items()
            for tag, file in theirs
            if tag == wanted and other != key
        ]

    for _ in range(2):  # The second time, everyone's tags are known.
        visits = []
        for key, own in people.items():
            facts = Facts(
                own,
                [],
                [],
                likenesses,
                cameras or {},
                RETINOPATHY,
                neighbours_of(key),
                lambda _: [],
            )
            found, tagged[key] = work_out(facts, is_nobody=key.startswith("#"))
            visits += found
    return visits


def doubts(*photos, **more):
    """For each visit, in the order of their first photographs."""
    visits = sorted(visits_of(photos, **more), key=lambda visit: visit.files[0].id)
    return [" ".join(sorted({d.problem for d in visit.particulars.doubts})) for visit in visits]


@pytest.mark.parametrize(
    ("listed", "expected"),
    [
        ([row("P1")], ""),
        ([Identity(unusable_id="unknown")], "unusable-id"),
        ([row("P1"), Identity(unusable_id="unknown")], DISAGREE),
        ([row("P1"), Identity()], DISAGREE),
        ([row("P1"), Identity(unusable_id="unknown"), row("P1")], ""),
    ],
)
def test_unusable_id(listed, expected):
    assert doubts(photo("a.jpg", listed=listed)) == [expected]


@pytest.mark.parametrize(
    ("name", "listed", "header", "expected"),
    [
        ("7_OD.jpg", [row("7", eye="right")], dicom("7"), ""),
        ("a.jpg", [row("7")], dicom("7"), ""),
        ("7_OS.jpg", [row("7", eye="right")], None, DISAGREE),
        ("7_OS.jpg", [], dicom("7"), DISAGREE),
        ("a.jpg", [row("7", eye="left")], dicom("7"), DISAGREE),
    ],
)
def test_eyes_disagree(name, listed, header, expected):
    assert doubts(photo(name, listed=listed, header=header)) == [expected]


def listed_as(person, header):
    return photo("a.dcm", listed=[row(person)], header=dicom(header))


@pytest.mark.parametrize(
    ("photos", "expected"),
    [
        pytest.param([listed_as("S1", "P1"), listed_as("S2", "P2")], ["", ""], id="study ids"),
        pytest.param([listed_as("P2", "P1"), listed_as("P1", "P2")], [DISAGREE] * 2, id="swapped"),
        pytest.param(
            [listed_as("S1", "P1"), listed_as("S2", "P1")], [DISAGREE] * 2, id="one to two"
        ),
        pytest.param([listed_as("S1", "P1"), listed_as("S1", "P2")], [DISAGREE], id="two to one"),
        pytest.param(
            [listed_as("P2", "P1"), photo("b.dcm", header=dicom("P1"))],
            [DISAGREE] * 2,
            id="half listed",
        ),
        pytest.param([photo("7_OD.jpg", listed=[row("MRN0042")])], [""], id="a name's own series"),
        pytest.param([photo("7_OD.jpg", listed=[row("8")])], [DISAGREE], id="a name's neighbour"),
        pytest.param(
            [photo("7_OD.jpg", listed=[row("P1")]), photo("7_OS.jpg", listed=[row("P2")])],
            [DISAGREE] * 2,
            id="one name, two people",
        ),
        pytest.param(
            [
                photo("7_OD.jpg", listed=[row("P1")]),
                photo("7_OD.jpg", listed=[row("P2")], days_ago=1),
            ],
            ["", ""],
            id="a number for the day",
        ),
    ],
)
def test_ids_disagree(photos, expected):
    assert doubts(*photos) == expected


def test_a_cameras_default_id_is_one_doubt_for_everyone():
    visits = visits_of([listed_as(f"S{number}", "CAM1") for number in range(5)])
    assert len({doubt.key for visit in visits for doubt in visit.particulars.doubts}) == 1


@pytest.mark.parametrize(
    ("listed", "stated", "expected"),
    [
        ({"name": "Ann Lee"}, {"name": "LEE^ANN"}, ""),
        ({"name": "Bob Lee"}, {"name": "LEE^ANN"}, DISAGREE),
        ({"birth_date": "03/04/1960"}, {"birth_date": "1960-04-03"}, ""),
        ({"birth_date": "1961-04-03"}, {"birth_date": "1960-04-03"}, DISAGREE),
        ({"sex": "F"}, {"sex": "O"}, ""),
        ({"sex": "F"}, {"sex": "M"}, DISAGREE),
        ({"issuer": "north"}, {"issuer": "NORTH"}, ""),
        ({"issuer": "South"}, {"issuer": "North"}, DISAGREE),
    ],
)
def test_details_disagree(listed, stated, expected):
    assert doubts(photo("a.dcm", listed=[row("7", **listed)], header=dicom("7", **stated))) == [
        expected
    ]


@pytest.mark.parametrize(
    ("first", "second", "agree"),
    [
        ("José Ibáñez Ruiz", "IBANEZ^JOSE", True),
        ("Müller^Zoë", "Zoe Mueller", True),
        ("O'Neil^Anne-Marie", "Annemarie ONeil", True),
        ("Øberg^Åsa", "A. Oberg", True),
        ("Yamada^Taro=山田^太郎", "山田 太郎", True),
        ("Anonymous", "Lee^Ann", True),
        ("Lee^Ann", "Lee^Anna", False),
        ("Lee^Ann", "B. Lee", False),
        ("Ruiz^Ana", "Ibáñez^Ana", False),
    ],
)
def test_names(first, second, agree):
    assert names_agree(first, second) == names_agree(second, first) == agree


def two_years(first, second, eyes=("", "")):
    return [
        photo("a.dcm", header=dicom("7", day=day, **details), eye_of=eye)
        for day, details, eye in zip(
            ("2025-01-05", "2026-01-05"), (first, second), eyes, strict=True
        )
    ]


@pytest.mark.parametrize(
    ("first", "second", "eyes", "expected", "people"),
    [
        ({"name": "Lee^Ann"}, {"name": "LEE"}, ("", ""), "", 1),
        ({"name": "Lee^Ann"}, {"name": "Ray^Bob"}, ("", ""), DISAGREE, 2),
        ({"name": "Lee^Ann"}, {"name": "Ray^Bob"}, ("ann", "bob"), DISAGREE, 2),
        ({"name": "Lee^Ann"}, {"name": "Ray^Ann"}, ("ann", "ann"), "", 1),
        ({"sex": "F"}, {"sex": "M"}, ("", ""), DISAGREE, 1),
        ({"sex": "F"}, {"sex": "M"}, ("ann", "ann"), "", 1),
        ({"issuer": "North"}, {"issuer": "South"}, ("ann", "bob"), "", 2),
    ],
)
def test_namesakes_and_the_match_that_proves_one_person(first, second, eyes, expected, people):
    photos = two_years(first, second, eyes)
    assert doubts(*photos) == [expected] * 2
    assert len({visit.person for visit in visits_of(photos)}) == people


@pytest.mark.parametrize(
    ("name", "visit", "taken", "expected"),
    [
        ("7_OD.jpg", "2026-01-05", "2026-01-05T09:00:00", ""),
        ("7_OD.jpg", "2026-01-05", "2026-01-04T23:00:00", ""),
        ("7_OD.jpg", "baseline", "2026-01-12T09:00:00", ""),
        ("7_OD.jpg", "2026-01-05", "2026-01-12T09:00:00", DISAGREE),
        ("7_20260112_OD.jpg", "2026-01-05", "", DISAGREE),
        ("2026-01-12/7_OD.jpg", "", "2026-01-05T09:00:00", DISAGREE),
    ],
)
def test_days_disagree(name, visit, taken, expected):
    assert doubts(photo(name, listed=[row("7", visit=visit)], header=clock(taken))) == [expected]


def test_a_wrong_clock_is_one_doubt_for_its_whole_batch():
    photos = [photo(f"{n}_20260105_OD.jpg", header=clock("2000-01-01T00:03:00")) for n in range(4)]
    photos.append(photo("9_20260105_OD.jpg", header=clock("2025-01-05T09:00:00")))
    keys = [doubt.key for visit in visits_of(photos) for doubt in visit.particulars.doubts]
    assert (len(keys), len(set(keys))) == (5, 2)


@pytest.mark.parametrize(
    ("visit", "taken", "days_ago", "expected"),
    [
        ("AM", ("2026-01-05", "2026-01-06"), 0, ""),
        ("AM", ("2025-01-05", "2026-01-05"), 0, DISAGREE),
        ("AM", ("", ""), 365, DISAGREE),
        ("", ("2000-01-01", "2000-01-01"), 365, DISAGREE),
        ("2026-01-05", ("2026-01-05", "2026-01-05"), 30, ""),
    ],
)
def test_days_apart(visit, taken, days_ago, expected):
    listed = [row("7", visit=visit)]
    right = photo("7_OD.jpg", listed=listed, header=clock(taken[0]), days_ago=days_ago)
    assert doubts(right, photo("7_OS.jpg", listed=listed, header=clock(taken[1]))) == [expected]


@pytest.mark.parametrize(
    ("years", "expected"),
    [
        ("ann ann", ["", ""]),
        ("ann bob", ["different-eye"] * 2),
        ("ann bob:soft", ["", ""]),
        ("ann bob:blurred bob", ["different-eye", "different-eye", "different-eye"]),
        ("ann bob bob bob bob", ["different-eye"] * 5),
    ],
)
def test_different_eye_between_visits(years, expected):
    shots = [[*shot.split(":"), "healthy"][:2] for shot in years.split()]
    photos = [
        photo(f"7_202{n}0105_OD.jpg", kind, eye_of=eye) for n, (eye, kind) in enumerate(shots)
    ]
    assert doubts(*photos) == expected


@pytest.mark.parametrize(("second", "expected"), [("ann", ""), ("bob", "different-eye")])
def test_different_eye_within_a_visit(second, expected):
    assert doubts(photo("7_OD_1.jpg", eye_of="ann"), photo("7_OD_2.jpg", eye_of=second)) == [
        expected
    ]


@pytest.mark.parametrize(("second", "people"), [("ann", 1), ("bob", 2)])
def test_one_id_in_two_folders_is_one_person_only_if_the_eyes_match(second, people):
    photos = [photo("a/7_OD.jpg", eye_of="ann", days_ago=365), photo("b/7_OD.jpg", eye_of=second)]
    assert doubts(*photos) == ["", ""]
    assert len({visit.person for visit in visits_of(photos)}) == people


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        ("7_OD (2).jpg", [""]),
        ("elsewhere/7_OD.jpg", [""]),
        ("7_OS.jpg", ["filed-twice"]),
        ("8_OD.jpg", ["filed-twice"] * 2),
        ("7_20250105_OD.jpg", ["filed-twice"] * 2),
    ],
)
def test_filed_twice(other, expected):
    first = photo("7_20260105_OD.jpg" if "2025" in other else "7_OD.jpg", looks=99)
    assert doubts(first, photo(other, looks=99)) == expected


@pytest.mark.parametrize(
    ("right", "left", "kind", "way", "expected"),
    [
        ("right", "left", "healthy", "open", ""),
        ("right", "right", "healthy", "open", "side-conflict"),
        ("left", "", "healthy", "open", "side-conflict"),
        ("left", "right", "healthy", "open", ""),
        ("left", "right", "diseased", "open", "side-conflict"),
        ("left", "right", "healthy", "upright", "side-conflict"),
        ("left", "", "healthy", "inverted", ""),
        ("left", "left", "healthy", "inverted", "side-conflict"),
    ],
)
def test_side_conflict(right, left, kind, way, expected):
    pair = photo("7_OD.jpg", kind, side=right), photo("7_OS.jpg", side=left)
    assert doubts(*pair, cameras={"96x96": {way: STILL}}) == [expected]


@pytest.mark.parametrize(
    ("stray", "expected"),
    [
        (photo("7 extra.jpg", "diseased"), "stray-file"),
        (photo("7 extra.jpg", "damaged"), "stray-file"),
        (photo("7 extra.jpg"), ""),
        (photo("7 extra.jpg", "diseased", days_ago=30), ""),
        (photo("77 extra.jpg", "diseased"), ""),
        (photo("a.jpg", "diseased", listed=[row("7"), row("8")]), "stray-file"),
        (photo("a.jpg", "blurred", listed=[row("7"), row("8")]), "stray-file"),
        (photo("a.jpg", listed=[row("7"), row("8")]), ""),
    ],
)
def test_stray_file(stray, expected):
    assert doubts(photo("7_OD.jpg"), stray)[0] == expected


def test_two_scopes_are_compared_though_a_third_came_between_them():
    files = [photograph(number, **photo(f"{number}/7_OD.jpg")) for number in (1, 2, 3)]
    compared = {(first.id, second.id) for first, second in pairs.pairs_to_compare(files)}
    assert compared == {(1, 2), (1, 3), (2, 3)}
