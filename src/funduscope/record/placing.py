"""File each location under a person, by the policy's reading of its claims."""

from funduscope.policy import cameras
from funduscope.policy.claims import file_under, shared_by_copies
from funduscope.policy.facts import camera_of, person_key
from funduscope.policy.readings import most_urgent
from funduscope.policy.reviews import Correction
from funduscope.record import rows
from funduscope.record.connection import AMONG, Connection, encode


def place(database: Connection, locations: list[int]) -> set[str]:
    """Returns the keys of all whose visits this may change."""
    people: set[str] = set()
    sided: set[str] = set()
    wanted = set(locations)
    query = f"SELECT DISTINCT digest FROM locations WHERE id {AMONG}"
    for digest in database.column(query, encode(locations)):
        people |= _place_copies(database, digest, wanted, sided)
    for camera in sided:
        people |= _judge_camera(database, camera)
    return people


def _place_copies(database: Connection, digest: str, wanted: set[int], sided: set[str]) -> set[str]:
    """`sided` gains the camera, if the picture shows its side."""
    header = rows.decode_header(
        database.value("SELECT header FROM photographs WHERE digest = ?", digest)
    )
    query = "SELECT result FROM assessments WHERE digest = ? ORDER BY id"
    results = [rows.decode_result(text) for text in database.column(query, digest)]
    result = results[0] if len(results) == 1 else rows.latest_result(database, digest)
    referrals = (r.urgency or "routine" for r in results if r.decision == "refer")
    earlier_referral = most_urgent(referrals) if len(results) > 1 else None
    # Only a photograph's copies have to do with each other. Any two empty files are alike.
    is_graded = result.status == "graded"
    files = database.rows(
        "SELECT id, l.retired, person_key FROM locations l LEFT JOIN placements ON location = id "
        "WHERE digest = ? ORDER BY id",
        digest,
    )
    files = [file for file in files if is_graded or file["id"] in wanted]
    filings = {}
    for number, _, _ in files:
        about = rows.reviews_about(database, [f"#{number}"])
        corrections = [review for review in about if isinstance(review.said, Correction)]
        filings[number] = file_under(rows.claims_about(database, number), header, corrections)  # type: ignore[arg-type]
    if is_graded and len(files) > 1:
        counting = (number for number, retired, _ in files if not retired)
        filings |= shared_by_copies({n: filings[n] for n in counting if not filings[n].discarded})

    people = {key for _, _, key in files if key}
    for number, retired, _ in files:
        filing = filings[number]
        who, retired = filing.identity, "undone" if filing.discarded else retired
        key = person_key(who.person) if who.person and not retired else f"#{number}"
        database.insert(
            "placements", "REPLACE", location=number, person_key=key, filing=encode(filing),
            retired=retired, earlier_referral=earlier_referral, status=result.status,
            problem="".join(result.problems[:1]), novelty=result.novelty, camera=camera_of(result),
            side_agrees=result.side == who.eye if result.side and who.eye else None,
        )  # fmt: skip
        people.add(key)
    if result.side:
        sided.add(camera_of(result))
    return people


def _judge_camera(database: Connection, camera: str) -> set[str]:
    """Note whether it inverts its pictures. If that is news, return everyone it photographed."""
    where = "FROM placements WHERE camera = ? AND side_agrees IS NOT NULL"
    sides = database.rows(f"SELECT location, side_agrees {where} ORDER BY location", camera)
    history = encode(cameras.history_of((number, agrees) for number, agrees in sides))
    if history == database.value("SELECT history FROM cameras WHERE camera = ?", camera):
        return set()
    database.run("REPLACE INTO cameras VALUES (?, ?)", camera, history)
    return set(database.column(f"SELECT person_key {where}", camera))


def judge_cameras_again(database: Connection) -> None:
    """After placements were deleted."""
    for camera in database.column("SELECT camera FROM cameras"):
        database.note_pending(_judge_camera(database, camera))
