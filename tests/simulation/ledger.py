"""Keep account of all that is grave, to see that none of it lapses by itself."""

from signs import is_sharp, shot_of, shows_disease

from funduscope.policy.reviews import RetakeRequest

URGENCIES = {"proliferative": "urgent", "oedema": "soon", "diseased": "routine"}
ORDER = ["urgent", "soon", "routine", None]


class Ledger:
    def __init__(self, world):
        self.world = world
        self.referrals = {}
        """By a photograph's id, how urgently it is referred. None once that was taken back."""
        self.requests = {}
        """By the id of a photograph that is wanted again, the shots that the record then held."""
        self.uncleared = {}
        """By a visit's key, its shots."""

    def note_review(self, visits, was_shown):
        """These visits have changed by a reviewer's word. Only what was shown can be taken back."""
        for visit in visits:
            referring = [r for r in visit.judgement.rulings if r.said.decision == "refer"]
            for photograph, reading in zip(visit.photographs, visit.outcome.readings, strict=False):
                urgencies = [r.said.urgency for r in referring if photograph.subject in r.subjects]
                if reading.decision == "refer":  # A ruling may have made it less urgent.
                    urgencies.append(max(reading.urgency, visit.outcome.urgency, key=ORDER.index))
                urgency = min(urgencies, key=ORDER.index, default=None)
                if not was_shown:
                    urgency = min(urgency, self.referrals.get(photograph.id), key=ORDER.index)
                self.referrals[photograph.id] = urgency
                if was_shown:
                    self.requests.pop(photograph.id, None)
            if was_shown:
                self.uncleared.pop(visit.key, None)

    def note_requests(self, visit, made):
        for review in visit.reviews:
            if (
                review.id in made
                and isinstance(review.said, RetakeRequest)
                and review.said.is_wanted
            ):
                shots = {shot_of(photograph, self.world) for photograph in visit.photographs}
                for photograph in visit.of_eye(review.said.eye):
                    if photograph.has_picture:
                        self.requests[photograph.id] = shots

    def check(self, visits, was_refiled):
        """`was_refiled`: somebody has put a source right, or has forgotten a person."""
        world = self.world
        self.uncleared = {v.key: self.uncleared[v.key] for v in visits if v.key in self.uncleared}
        for visit in visits:
            outcome = visit.outcome
            for photograph in visit.photographs:
                if shows_disease(photograph, world):
                    self.referrals.setdefault(
                        photograph.id, URGENCIES[shot_of(photograph, world).health]
                    )
                if urgency := self.referrals.get(photograph.id):
                    assert ORDER.index(outcome.urgency) <= ORDER.index(urgency), (
                        f"a referral has lapsed: {photograph.id}"
                    )
                if (before := self.requests.get(photograph.id)) and photograph.eye and visit.person:
                    is_met = any(
                        shot_of(p, world) not in before for p in visit.of_eye(photograph.eye)
                    )
                    assert is_met or outcome.eyes[photograph.eye].needs_retake, (
                        f"a request has lapsed: {photograph.id}"
                    )
            shots = {shot_of(p, world) for p in visit.photographs if is_sharp(p, world)}
            if outcome.decision != "no-refer":
                self.uncleared[visit.key] = shots
            elif (before := self.uncleared.pop(visit.key, None)) is not None:
                assert was_refiled or shots - before, (
                    f"{visit.title} {visit.label} was cleared by itself"
                )
