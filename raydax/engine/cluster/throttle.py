"""How many batches may run at once on machines that have been failing."""

import math
import time

CALM_SECONDS = 10.0


class Throttle:
    """The ceiling halves at a failure, and doubles with each calm spell after it."""

    def __init__(self) -> None:
        self._lowered_to = math.inf
        self._lowered_at = -math.inf
        self._calm = CALM_SECONDS

    def ceiling(self) -> float:
        spells = min((time.monotonic() - self._lowered_at) / self._calm, 64)
        return self._lowered_to * 2 ** int(spells)

    def lower(self, at_once: int, launched: float) -> None:
        """A batch failed as one of `at_once`. If it predates the last cut, that one answered it."""
        if launched > self._lowered_at:
            now = time.monotonic()
            self._lowered_to = max(1, min(self.ceiling(), at_once) // 2)
            # A spell must outlast a batch, or it would show nothing.
            self._lowered_at, self._calm = now, max(CALM_SECONDS, 2 * (now - launched))
