"""The facts that could show a clearance to be wrong. Each reads the truth, and none of the policy.

A sign is a function of a cleared visit, all the visits in the record, and the world.
"""

from world import DISEASES, EYES

from funduscope.policy.reviews import Confirmation, Correction, Grade, Ruling


def shot_of(photograph, world):
    return world.files[photograph.digest].shot


def is_sharp(photograph, world):
    return (
        not world.files[photograph.digest].is_damaged
        and shot_of(photograph, world).quality == "sharp"
    )


def shows_disease(photograph, world):
    file = world.files[photograph.digest]
    return not file.is_damaged and file.shot.finding in DISEASES


def has_said(visit, kind, photograph=None):
    return any(
        isinstance(review.said, kind)
        and (not photograph or {photograph.subject, photograph.handle} & set(review.subjects))
        for review in visit.reviews
    )


def of_same_person(visit, visits):
    return [other for other in visits if other.person == visit.person]


def disease_in_view(visit, visits, world):
    for photograph in visit.photographs:
        grades = [r for r in visit.reviews if isinstance(r.said, Grade) and not r.hidden]
        is_overruled = any(photograph.subject in grade.subjects for grade in grades)
        if shows_disease(photograph, world) and not is_overruled:
            return True
    return False


def eye_not_seen(visit, visits, world):
    return not all(
        any(is_sharp(p, world) or has_said(visit, Grade, p) for p in visit.of_eye(eye))
        for eye in EYES
    )


def failed_shot_came_last(visit, visits, world):
    for eye in EYES:
        own = visit.of_eye(eye)
        # Only files that the camera itself wrote tell the order.
        if not own or not all(abs(p.written - shot_of(p, world).at.timestamp()) < 15 for p in own):
            continue
        last = max(own, key=lambda photograph: shot_of(photograph, world).number)
        file = world.files[last.digest]
        is_failed = file.is_damaged or file.shot.quality == "blurred"
        if is_failed and not has_said(visit, Grade, last):
            return True
    return False


def two_peoples_eyes(visit, visits, world):
    theirs = of_same_person(visit, visits)
    if any(has_said(other, Confirmation) for other in theirs):
        return False
    for eye in EYES:
        sharp = [p for other in theirs for p in other.of_eye(eye) if is_sharp(p, world)]
        owners = {(shot_of(p, world).person, shot_of(p, world).eye) for p in sharp}
        if len(owners) > 1 and any(p in visit.photographs for p in sharp):
            return True
    return False


def one_shot_under_two_ids(visit, visits, world):
    own = {shot_of(p, world) for p in visit.photographs if is_sharp(p, world)}
    others = (p for v in visits if v.person and v.person != visit.person for p in v.photographs)
    return not has_said(visit, Confirmation) and any(
        is_sharp(p, world) and shot_of(p, world) in own for p in others
    )


def header_names_another(visit, visits, world):
    """One who is in the record under that id, so that it is no study's alias."""
    known = {other.identity.person for other in visits} - {visit.identity.person}
    return not has_said(visit, Confirmation) and any(
        p.header and p.header.person in known and not has_said(visit, Correction, p)
        for p in visit.photographs
        if p.header and p.header.person
    )


def two_days_in_one_visit(visit, visits, world):
    """Where the camera's own files or its clock tell them apart."""
    unmoved = [p for p in visit.photographs if not has_said(visit, Correction, p)]
    days = {
        shot_of(p, world).day
        for p in unmoved
        if is_sharp(p, world) and abs(p.written - shot_of(p, world).at.timestamp()) < 15
        if not p.taken or p.taken[:10] == shot_of(p, world).day
        if world.camera != "names" or not visit.label[:4].isdecimal()
    }
    return len(days) > 1 and not has_said(visit, Confirmation)


def referred_before(visit, visits, world):
    theirs = of_same_person(visit, visits)
    is_returned = any(
        isinstance(r.said, Ruling) and r.said.routine for other in theirs for r in other.reviews
    )
    first = min(photograph.written for photograph in visit.photographs)
    earlier = [
        v for v in theirs if v.photographs and max(p.written for p in v.files) < first - 86400
    ]
    is_read = all(has_said(visit, Grade, picture) for picture in visit.pictures)
    return not (is_returned or is_read) and any(v.outcome.decision == "refer" for v in earlier)


SIGNS = [
    disease_in_view, eye_not_seen, failed_shot_came_last, two_peoples_eyes,
    one_shot_under_two_ids, header_names_another, two_days_in_one_visit, referred_before,
]  # fmt: skip


def signs_against(visit, visits, world):
    """A reviewer who set the outcome on these very photographs has the last word."""
    subjects = set(visit.subjects)
    rulings = [review for review in visit.reviews if isinstance(review.said, Ruling)]
    if any(r.said.decision == "no-refer" and set(r.subjects) == subjects for r in rulings):
        return []
    return [sign.__name__ for sign in SIGNS if sign(visit, visits, world)]
