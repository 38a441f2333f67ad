"""Efron and Tibshirani's corrections of a score taken on the training rows."""


def point632(apparent: float, out_of_bag: float) -> float:
    return 0.368 * apparent + 0.632 * out_of_bag


def point632_plus(
    apparent: float, out_of_bag: float, no_information: float, is_loss: bool
) -> float:
    """.632, moved towards the out-of-bag score as far as the model overfits."""
    sign = 1 if is_loss else -1
    room = sign * (no_information - apparent)
    gap = min(sign * (out_of_bag - apparent), room)
    if not (room > 0 and gap > 0):
        return point632(apparent, out_of_bag)
    rate = gap / room
    return point632(apparent, out_of_bag) + sign * gap * 0.368 * 0.632 * rate / (1 - 0.368 * rate)
