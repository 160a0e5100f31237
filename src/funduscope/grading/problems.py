"""Everything that can be said against a photograph or a visit: its code, effect and words."""

from collections.abc import Iterable
from enum import Enum, StrEnum, auto
from typing import Self


class Effect(Enum):
    UNREAD = auto()
    """The file gave no picture, or only part of one. It may have shown anything."""
    UNSEEN = auto()
    """Likewise, though no file is damaged."""
    UNFIT = auto()
    """The picture is whole, but is not a colour photograph of a fundus."""
    FAULT = auto()
    """The shot is spoiled. Plain disease is still referred."""
    CANNOT_CLEAR = auto()
    """The photograph can refer its eye, but only another one can clear it."""
    BORDERLINE = auto()
    """A person must look, unless a retake makes up for the photograph."""
    UNFAMILIAR = auto()
    """A person must look."""
    SIGN = auto()
    """What the model makes of the eye, besides its grade. A person must look."""
    DOUBT = auto()
    """The filing may be wrong. A person must correct or confirm it."""
    REMARK = auto()
    """How an eye or a visit came to its decision."""


class Problem(StrEnum):
    effect: Effect
    words: str

    def __new__(cls, code: str, effect: Effect = Effect.REMARK, words: str = "") -> Self:
        member = str.__new__(cls, code)
        member._value_, member.effect, member.words = code, effect, words
        return member

    # fmt: off
    REFERABLE = "referable", Effect.REMARK, "referable"
    NO_PHOTOGRAPH = "no-photograph", Effect.REMARK, "no photograph"
    NO_USABLE_PHOTOGRAPH = "no-usable-photograph", Effect.REMARK, "no usable photograph"
    FAILED_LAST = ("failed-last", Effect.REMARK,
        "no retake has made up for a photograph that failed")

    UNREADABLE = "unreadable", Effect.UNREAD, "the file cannot be read"
    NO_DECODER = ("no-decoder", Effect.UNREAD,
        "there is no decoder for the file's pixels: export it uncompressed or as JPEG")
    NO_MEMORY = "no-memory", Effect.UNREAD, "there is too little memory for this picture"
    FRAME_UNREADABLE = ("frame-unreadable", Effect.UNREAD,
        "one of the file's frames cannot be read: export it again")
    PART_MISSING = ("part-missing", Effect.UNREAD,
        "part of the picture is missing: copy the file again")
    NO_ANSWER = "no-answer", Effect.UNREAD, "the model gave no valid answer"
    SEVERAL_EYES = ("several-eyes", Effect.UNSEEN,
        "the picture holds more than one fundus: save each in a file of its own")
    FILE_MISSING = "file-missing", Effect.UNSEEN, "a file that the manifest lists was not found"

    NOT_A_PHOTOGRAPH = "not-a-photograph", Effect.UNFIT, "not a picture"
    TOO_SMALL = "too-small", Effect.UNFIT, "the fundus is under 150 px wide: export it at full size"
    BLANK = "blank", Effect.UNFIT, "the picture is black or blank: check the flash and the lens cap"
    NOT_COLOUR = ("not-colour", Effect.UNFIT,
        "this is grey, green or blue, as OCT or red-free is: take a colour photograph")
    NOT_A_FUNDUS = ("not-a-fundus", Effect.UNFIT,
        "this does not look like a colour fundus photograph")

    SHADOW = ("shadow", Effect.FAULT,
        "much of the field is in shadow or missing: centre the camera on the pupil")
    DARK = "dark", Effect.FAULT, "too dark: raise the flash, or let the pupil widen"
    OVEREXPOSED = "overexposed", Effect.FAULT, "overexposed: lower the flash"
    BLURRED = "blurred", Effect.FAULT, "blurred: refocus, and ask the person to keep still"
    WASHED_OUT = ("washed-out", Effect.FAULT,
        "washed out: clean the lens, and check the working distance")
    UNGRADABLE = "ungradable", Effect.FAULT, "the reviewer found it ungradable"

    MACULA_OUT_OF_FRAME = ("macula-out-of-frame", Effect.CANNOT_CLEAR,
        "the macula is out of frame: ask the person to look at the target")
    MACULA_OBSCURED = ("macula-obscured", Effect.CANNOT_CLEAR,
        "the macula is in shadow or unclear: let the pupil widen, and centre on it")
    UNDATED = ("undated", Effect.CANNOT_CLEAR,
        "a photograph has no date, and may be from another visit")

    UNFAMILIAR = "unfamiliar", Effect.UNFAMILIAR, "unlike the photographs that the model knows"
    DIM = "dim", Effect.BORDERLINE, "borderline quality: dim"
    LOW_RESOLUTION = ("low-resolution", Effect.BORDERLINE,
        "too few pixels to show small lesions: export it at full size")
    SOFT_FOCUS = "soft-focus", Effect.BORDERLINE, "borderline quality: soft focus"
    LOW_CONTRAST = "low-contrast", Effect.BORDERLINE, "borderline quality: low contrast"
    GLARE = "glare", Effect.BORDERLINE, "borderline quality: glare"
    SOME_SHADOW = "some-shadow", Effect.BORDERLINE, "borderline quality: shadow"

    OEDEMA = "oedema", Effect.SIGN, "hard exudates near the fovea, a sign of macular oedema"
    POSSIBLE_OEDEMA = "possible-oedema", Effect.SIGN, "there may be hard exudates near the fovea"
    OTHER_DISEASE = "other-disease", Effect.SIGN, "there may be a disease other than retinopathy"
    UNSURE = "unsure", Effect.SIGN, "the model is unsure whether this eye is referable"

    SOURCES_DISAGREE = ("sources-disagree", Effect.DOUBT,
        "two sources name different people, visits or eyes")
    DIFFERENT_EYE = ("different-eye", Effect.DOUBT,
        "two photographs that are filed as one eye show different eyes")
    FILED_TWICE = ("filed-twice", Effect.DOUBT,
        "the same photograph is also filed as another eye, visit or person")
    SIDE_CONFLICT = "side-conflict", Effect.DOUBT, "the picture looks like the other eye"
    STRAY_FILE = ("stray-file", Effect.DOUBT,
        "a file that may be this person's is unread or not cleared")
    UNUSABLE_ID = "unusable-id", Effect.DOUBT, "the manifest gives no usable id for this photograph"

    SEEN_OEDEMA = "seen-oedema", Effect.REMARK, "macular oedema"
    SEEN_OTHER = "seen-other", Effect.REMARK, "a disease other than retinopathy"
    REFERRED_BEFORE = ("referred-before", Effect.REMARK,
        "the person was referred before, so the model alone does not clear them")
    MODEL_REFERS = ("model-refers", Effect.REMARK,
        "the model refers, and the reviewer graded without seeing that")
    READERS_DISAGREE = "readers-disagree", Effect.REMARK, "the two readers disagree"
    RULED = "ruled", Effect.REMARK, "the reviewer set the outcome"
    RETAKE_ASKED = "retake-asked", Effect.REMARK, "the reviewer asks for a retake"
    EYE_UNKNOWN = "eye-unknown", Effect.REMARK, "a photograph does not say which eye it shows"
    SIDES_REVERSED = ("sides-reversed", Effect.REMARK,
        "each picture looks like the other eye, as from a camera that inverts them")
    PERSON_UNKNOWN = ("person-unknown", Effect.REMARK,
        "person unknown, so this is the result of one photograph alone")
    # fmt: on


_EFFECTS: dict[str, Effect] = {problem: problem.effect for problem in Problem}
_ORDER: dict[str, int] = {problem: place for place, problem in enumerate(Problem)}
NO_MACULA = frozenset({Problem.MACULA_OUT_OF_FRAME, Problem.MACULA_OBSCURED})
# Another run may succeed with the very same file.
TRANSIENT = frozenset({Problem.NO_DECODER, Problem.NO_MEMORY})


def with_effect(codes: Iterable[str], *effects: Effect) -> tuple[str, ...]:
    return tuple(code for code in codes if _EFFECTS[code] in effects)


def in_order(codes: Iterable[str]) -> tuple[str, ...]:
    """Each once, in the order in which they are told."""
    return tuple(sorted(set(codes), key=_ORDER.__getitem__))


def describe(codes: Iterable[str]) -> str:
    return "; ".join(Problem(code).words for code in codes)
