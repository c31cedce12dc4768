"""From one number for each text, on any scale, to the classes Low, Mid and High."""

import numpy as np
from numpy.typing import NDArray

from edusift.errors import UsageError

WEIGHTS = {"Low": 0.0, "Mid": 1.0, "High": 2.0}

# Higher odds make sharper classes, but press the best texts together just under 2.
_MID_ODDS = 3.0
# The z at which the logits (-z, log _MID_ODDS, z) give a score of 1.5.
_QUARTILE = np.log((_MID_ODDS + np.sqrt(_MID_ODDS**2 + 12)) / 2)


def class_layer(reference: NDArray[np.float64]) -> NDArray[np.float64]:
    """The matrix that turns (value, 1) into the logits of the classes, in the order of `WEIGHTS`.

    `reference` holds the values of ordinary text. Its bottom quarter comes to score under 0.5 and
    its top quarter over 1.5, and a higher value always scores higher.
    """
    low, high = np.quantile(reference, [0.25, 0.75])
    if np.isclose(low, high):
        raise UsageError("The model cannot tell most of the texts apart. Give more varied texts.")
    rise = np.array([2, -low - high]) * _QUARTILE / (high - low)
    return np.array([-rise, [0, np.log(_MID_ODDS)], rise])
