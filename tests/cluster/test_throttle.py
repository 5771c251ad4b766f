"""How many batches run at once after failures."""

from types import SimpleNamespace

from raydax.engine.cluster import throttle


def test_each_wave_of_failures_halves_the_batches_at_once_and_calm_restores_them(monkeypatch):
    now = 100.0
    monkeypatch.setattr(throttle, "time", SimpleNamespace(monotonic=lambda: now))
    batches = throttle.Throttle()
    assert batches.ceiling() > 10**6
    for _ in range(3):
        batches.lower(at_once=8, launched=99.0)
    assert batches.ceiling() == 4
    for ceiling in (2, 1, 1):
        now += 1
        batches.lower(at_once=8, launched=now - 0.5)
        assert batches.ceiling() == ceiling
    now += 3 * throttle.CALM_SECONDS
    assert batches.ceiling() == 8
