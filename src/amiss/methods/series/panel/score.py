"""One score from the blend of all lines and the strongest guard. It is a surprise, −ln p."""

import numpy as np

# Beyond this a guard's surprise is clear in any file, and the blend ranks the rows better than it does.
_CLEAR = 18.0
_FADING = 3
_RANKING = 10


def score_of(blended: np.ndarray, ranking: np.ndarray, guards: np.ndarray, limit: float) -> np.ndarray:
    """All are surprises. A row passes the `limit` by `blended` or by a guard; `ranking` orders the others.

    There are many guards, so below the limit they fade out.
    """
    beyond = guards - limit
    guarded = np.minimum(guards + _FADING * np.minimum(beyond, 0), _CLEAR)
    guarded += _RANKING * np.log1p(ranking / _RANKING) / 2 * np.clip(beyond / limit, 0, 1)
    return np.maximum(np.maximum(blended * (blended > limit), guarded), limit * ranking / np.hypot(limit, ranking))
