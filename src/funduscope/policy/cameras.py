"""Whether a camera inverts its pictures, so that every eye looks like the other."""

# So many of its pictures must go one way, and so few the other.
MIN_SIDES, MAX_ODD_SIDES, MAX_ODD_SHARE = 4, 4, 0.1


def inverts(total: int, agreeing: int) -> bool | None:
    """From how many of its pictures show the eye that they are filed as. None if that is open."""
    odd, usual = sorted([agreeing, total - agreeing])
    is_plain = (
        usual >= MIN_SIDES and odd < usual and odd <= max(MAX_ODD_SIDES, MAX_ODD_SHARE * total)
    )
    return agreeing < usual if is_plain else None
