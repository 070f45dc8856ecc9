import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from poolclient.devices.worker.duty_cycle import DutyCycle
from poolclient.engine.governor import DeviceLoad, Governor
from poolclient.engine.thermal import PowerMeter
from poolclient.model.device import Reading
from poolclient.model.states import Limits


def cards(count=1):
    return [DeviceLoad(is_mining=True) for _ in range(count)]


@given(st.floats(0.01, 0.99), st.floats(0.002, 0.2), st.floats(0, 0.005))
def test_a_device_works_for_its_duty_however_long_its_launches_and_late_its_naps(
    duty, launch, late
):
    cycle, now, worked = DutyCycle(duty), 1000.0, 0.0
    for _ in range(5000):
        if rest := cycle.rest(now):
            now += rest + late
        now, worked = now + launch, worked + launch
        cycle.worked(launch)
    assert worked / (now - 1000) == pytest.approx(duty, rel=0.02)


def test_a_long_pause_earns_no_burst():
    cycle = DutyCycle(0)
    assert cycle.rest(0) == math.inf
    cycle.duty = 0.5
    assert cycle.rest(3600) == 0
    cycle.worked(1)
    assert cycle.rest(3601) == pytest.approx(0.9)


@given(st.floats(150, 690), st.booleans())
def test_a_watt_target_is_reached_from_below_and_held_even_with_a_sensor_that_lags(target, lags):
    governor, limits, (card,), draws = Governor(), Limits(watts=target), cards(), [125.0]
    for _ in range(60):
        governor.apply(limits, [card])
        draws.append(125 + 575 * card.duty)
        governor.correct(limits, [card], (draws[-1] + draws[-1 - lags]) / 2)
    assert draws[-30:] == pytest.approx([target] * 30, rel=0.02)
    assert max(draws) < max(1.2 * target, 190)


def test_neither_a_pause_nor_a_target_out_of_reach_winds_the_duty_up():
    governor, (card,) = Governor(), cards()
    for limits, duty in ((Limits(paused=True, watts=300), 0.1), (Limits(duty=0.5, watts=900), 0.5)):
        for _ in range(100):
            governor.apply(limits, [card])
            governor.correct(limits, [card], 125 + 575 * card.duty)
        governor.apply(Limits(watts=limits.watts), [card])
        assert card.duty == duty


def test_a_hot_device_rests_alone_until_it_has_cooled_by_the_hysteresis():
    (hot, cool), duties = cards(2), []
    cool.temperature = 50
    for temperature in (79, 80, 75, None, 70.5, 70, 79, None):
        hot.temperature = temperature
        Governor().apply(Limits(temperature=80, hysteresis=10), [hot, cool])
        duties.append(hot.duty)
        assert cool.duty == 1
    assert duties == [1, 0, 0, 0, 0, 1, 1, 1]


def test_energy_only_grows_and_a_counter_that_resets_is_bridged_by_the_power():
    meter = PowerMeter()
    readings = [Reading(energy=9000), Reading(energy=9200), Reading(power=100, energy=5), Reading()]
    results = [meter.add(reading, second) for second, reading in enumerate(readings, 1)]
    assert results == [(None, None), (200, 200), (100, 100), (None, None)]


def draws_under(targets, governor, devices):
    """Follow each target for 20 s, and return what was drawn each second under the last."""
    for target in targets:
        draws = []
        for _ in range(20):
            governor.apply(Limits(watts=target, temperature=80), devices)
            draws.append(sum(60 + 640 * card.duty for card in devices))
            governor.correct(Limits(watts=target), devices, draws[-1])
    return draws


@pytest.mark.parametrize("targets", [(700, 0, 150), (700, 150), (700, None, 150), (2000, 400)])
def test_a_lower_watt_target_is_also_reached_from_below(targets):
    draws = draws_under(targets, Governor(), cards())
    assert max(draws) <= 1.01 * targets[-1]
    assert draws[-1] == pytest.approx(targets[-1], rel=0.02)


def test_a_slightly_lower_watt_target_does_not_start_from_nothing():
    assert min(draws_under((500, 490), Governor(), cards())) > 470


def test_a_card_that_has_cooled_does_not_take_the_rig_past_its_watt_target():
    governor, devices = Governor(), cards(2)
    devices[0].temperature = 90
    draws_under([600], governor, devices)
    devices[0].temperature = 50
    assert max(draws_under([600], governor, devices)) <= 606
