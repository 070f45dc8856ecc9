import pytest

from poolclient.engine.statistics.meter import Meter


def feed(meter, start, stop, rate, step=0.02):
    for tick in range(1, round((stop - start) / step) + 1):
        meter.add(rate * step, start + tick * step)


def started():
    meter = Meter()
    meter.start(0)
    return meter


def test_each_window_sees_only_its_own_past():
    meter = started()
    feed(meter, 0, 1000, rate=100)
    feed(meter, 1000, 1030, rate=400)
    assert meter.rate(10, 1030) == pytest.approx(400)
    assert meter.rate(60, 1030) == pytest.approx(250, rel=0.01)
    assert meter.rate(900, 1030) == pytest.approx(110, rel=0.01)


def test_a_young_meter_is_not_diluted_by_time_before_its_start():
    meter = started()
    feed(meter, 0, 3, rate=100)
    assert meter.rate(900, 3) == pytest.approx(100)


def test_the_rate_falls_to_zero_once_nothing_comes():
    meter = started()
    feed(meter, 0, 20.3, rate=100)
    assert meter.rate(10, 25.3) == pytest.approx(50, rel=0.06)
    assert meter.rate(10, 32) == 0


def test_rare_events_count_only_inside_the_window():
    meter = started()
    for time in (100, 500, 1200):
        meter.add(900, time)
    assert meter.rate(900, 1300) == pytest.approx(2)


def test_a_meter_that_never_started_reads_zero():
    assert Meter().rate(10, 5) == 0


def test_a_rate_does_not_sag_between_two_reports():
    meter = Meter()
    meter.start(0)
    for quarter in range(1, 81):
        meter.add(25, quarter / 4)
    assert [meter.rate(10, now) for now in (20, 20.1, 20.24)] == [100, 100, 100]
