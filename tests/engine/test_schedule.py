"""The schedule's parser, and the schedule on a simulated clock."""

import contextlib
import re
import time
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from poolclient.config.schedule import parse_schedule
from poolclient.engine.clock import Clock
from poolclient.engine.timetable import Timetable
from poolclient.model.errors import UsageError
from poolclient.model.schedule import Period, Schedule
from poolclient.outputs.systemd import status_line
from poolclient.settings.given import Given
from poolclient.settings.load import load_settings
from tests.clock import FALL_BACK, SPRING_FORWARD, in_berlin, utc
from tests.outputs.stage import Stage, staged
from tests.systems import linux_only

HOUR = 3600
SPELLINGS = {
    "23:00-06:00": [
        *("11pm-6am", "23-6", "23.00-6.00", "23:00\u201306:00", "2300-0600", "23h00-6h"),
        *("11 p.m. to 6 a.m.", "11:00\u202fPM \u2014 6:00\u202fAM", "23:00:00-06:00:00"),
        *(" '23:00 - 06:00' ", "daily 23-6", "Mon-Sun 23-6", "every day from 23:00 until 06:00"),
        *(
            "23:00 h - 06:00 h",
            "11pm-06:00",
            "Mon,Tue,Wed,Thu,Fri,Sat,Sun 23-6",
            "daily Mon-Sun 23-6",
        ),
    ],
    "18:00-24:00": ["18-24", "18:00-00:00", "6pm-12am", "6pm-midnight", "6pm to 12 midnight"],
    "00:00-12:00": ["12am-12pm", "midnight-noon", "0-12"],
    "00:00-24:00": ["0-24", "daily", "weekends and weekdays"],
    "Mon-Sat 18:00-08:00": ["Sat, Mon-Fri 18-8"],
    "10:00-06:00": ["10:00-06:00", "10am-6am"],
    "Sat,Sun": ["saturday, sunday", "Sat Sun", "weekends", "SAT-SUN", "Saturdays and Sundays"],
    "Mon,Fri,Sat,Sun": ["Fri-Mon", "Fr\u2013Mo"],
    "Tue-Thu": ["Tues., Weds., Thurs."],
    "Mon-Fri 09:00-17:00": [
        *("Monday to Friday, 9am - 5pm", "weekdays 9-17", "Mo-Fr: 9.00-17.00", "Mon.-Fri. 9-17"),
        *("mon - fri\t09:00-17:00;", "Mon\u00a0-\u00a0Fri\u00a09-17"),
    ],
    "Fri 09:00-12:00; Fri 13:00-17:00": ["Fri 9-12,13-17", "Fri 9-12 and 13-17"],
    "Mon-Fri 18:00-08:00; Sat,Sun": [
        *("Mon-Fri 18-8, Sat, Sun", "Mon-Fri 18-8\r\nSat,Sun\r\n", ["Mon-Fri 18-8", "Sat,Sun"]),
        '["Mon-Fri 18-8", "Sat,Sun"]',
    ],
}
REFUSALS = {
    "9-5": "'5' may be morning or evening",
    "11:00-6:00": "'6:00' may be morning or evening",
    "900-500": "'500' may be morning or evening",
    "9-5pm": "'9' may be morning or evening",
    "13pm-6am": "the hour is from 1 to 12",
    "25:00-06:00": "'25:00' is not a time from 00:00 to 24:00",
    "24:30-06:00": "'24:30' is not a time from",
    "23:60-06:00": "'23:60' is not a time from",
    "23.5-6": "'23.5' is not a time",
    "23:00:30-06:00": "not a time to the minute",
    "23,30-6,30": "'23' is not a start and an end",
    "23:00": "'23:00' is not a start and an end",
    "23:00-": "is not a start and an end",
    "06:00-06:00": "starts and ends at the same time",
    "Fridy 23-6": "'fridy' is not a day of the week (did you mean 'friday'?)",
    "23-6 UTC": "'utc' is not a day of the week",
    "T": "'t' is not a day",
    "Mon-": "not a range of days",
    "Mon-Mon": "the same day",
    "23:00-06:00 Sat,Sun": "put the days before their times",
    "Sat,Sun, Mon-Fri 18:00-08:00": "write 'Sat,Sun; Mon-Fri 18:00-08:00' to mine all day",
    "weekends and weekdays 6pm-8am": "or '18:00-08:00' for those times on every day",
    "Mon-Fri, Sat, Sun 9-12, 13-17": "write 'Mon-Fri; Sat,Sun 09:00-12:00'",
    "Wed 1-2, weekends, daily 18-8": "write 'Sat,Sun; 18:00-08:00'",
    "Fri 18:00-Mon 06:00": "cannot run from one day's time to another's",
    "0 23 * * *": "'0' is not a start and an end",
    "[23-6, Sat]": "write a list with quotes",
    ";": "a period is empty",
    ",": "no days and no times",
}


@pytest.mark.parametrize("meant", SPELLINGS)
def test_a_schedule_may_be_written_as_people_write_it(meant):
    for typed in [meant, *SPELLINGS[meant]]:
        assert (typed, str(parse_schedule(typed))) == (typed, meant)


def test_what_cannot_be_read_or_is_ambiguous_is_refused_with_the_cause():
    too_many = [f"00:00-{hour}:{minute}" for hour in (13, 14) for minute in range(10, 60)]
    others = [([""], "is empty"), (23, "in quotes"), (too_many, "up to 64 periods")]
    for typed, cause in [*REFUSALS.items(), *others, ("Mon," * 600, "up to 2048 characters")]:
        with pytest.raises(UsageError, match=re.escape(cause)):
            parse_schedule(typed)


PIECES = [*'0123456789:.-,; ["', "am", "pm", "mon", "fri", "noon", "to", "24:00", "\u0663", "é"]


@given(st.lists(st.sampled_from(PIECES), max_size=9).map("".join))
def test_any_text_is_refused_or_means_the_same_when_it_is_written_out(text):
    schedule = None
    with contextlib.suppress(UsageError):
        schedule = parse_schedule(text)
    if schedule:
        assert parse_schedule(str(schedule)) == schedule


@given(st.frozensets(st.integers(0, 6), min_size=1), st.integers(0, 1439), st.integers(1, 1439))
def test_a_period_reads_back_and_has_its_length_on_each_of_its_days(days, start, length):
    period = Period(days, start, (start + length) % 1440 or 1440)
    assert parse_schedule(str(period)) == Schedule((period,))
    assert len(period.minutes_of_the_week) == length * len(days)


def test_a_flag_overrides_a_variable_which_overrides_the_file(tmp_path):
    def loaded(variable="", flag=None):
        flags = {("schedule",): Given(flag, "--schedule")} if flag else {}
        return str(load_settings(file, {"POOLCLIENT_SCHEDULE": variable}, flags).schedule)

    (file := tmp_path / "miner.toml").write_text('schedule = ["23:00-06:00", "Sat,Sun"]')
    assert loaded() == "23:00-06:00; Sat,Sun"
    assert loaded("Mon; Tue 1-2") == "Mon; Tue 01:00-02:00"
    assert loaded("Mon", ["Wed", "Fri"]) == "Wed; Fri"
    assert loaded("Mon", ["off"]) == loaded("off") == "None"
    with pytest.raises(UsageError, match="POOLCLIENT_SCHEDULE: cannot read '9-5'"):
        loaded("9-5")


@pytest.mark.parametrize(
    ("schedule", "first_day", "changes"),
    [
        # Berlin is an hour ahead of UTC in winter, and two in summer. The 9th is a Friday.
        ("23:00-06:00", "01-09", ["01-09 22:00", "01-10 05:00", "01-10 22:00", "01-11 05:00"]),
        ("Fri 23:00-06:00", "01-09", ["01-09 22:00", "01-10 05:00"]),
        ("Sun 23:00-06:00", "01-10", ["01-11 22:00", "01-12 05:00"]),
        ("Fri 24:00-06:00", "01-09", ["01-09 23:00", "01-10 05:00"]),
        ("Fri 18-24; Sat; Sun 0-6", "01-09", ["01-09 17:00", "01-11 05:00"]),
        # The night is an hour shorter in spring, and an hour longer in autumn.
        ("Sat 23:00-06:00", "03-28", ["03-28 22:00", "03-29 04:00"]),
        ("Sat 23:00-06:00", "10-24", ["10-24 21:00", "10-25 05:00"]),
        # These start in, end in, and lie wholly in the hour that is skipped.
        ("Sun 02:30-06:00", "03-28", ["03-29 01:00", "03-29 04:00"]),
        ("Sat 23:00-02:30", "03-28", ["03-28 22:00", "03-29 01:00"]),
        ("02:15-02:45", "03-28", ["03-30 00:15", "03-30 00:45"]),
        # These cover, and lie wholly in, the hour that is repeated.
        ("Sun 02:00-03:00", "10-24", ["10-25 00:00", "10-25 02:00"]),
        ("Sun 02:15-02:45", "10-24", ["10-25 00:15", "10-25 00:45", "10-25 01:15", "10-25 01:45"]),
    ],
)
async def test_mining_starts_and_stops_by_local_time(schedule, first_day, changes):
    """The clock runs for two days from noon, and each change is noted in UTC."""
    stage = Stage(now=0, epoch=utc(f"2026-{first_day} 12:00"))
    await stage.use(http={"listen": "off"}, schedule=schedule)
    seen, foretold = [], []
    for _ in range(2 * 24 * 4):
        before = stage.limits
        stage.now += HOUR / 4
        await stage.controls.tick()
        if stage.limits.paused != before.paused:
            seen.append(stage.epoch + stage.now)
            foretold.append(before.schedule.next_change)
    assert stage.snapshot().pause_reasons == ["schedule"]
    await stage.outputs.close()
    assert seen == foretold == [utc(f"2026-{change}") for change in changes]


@linux_only("Python cannot change its time zone on Windows")
def test_the_systems_own_time_zone_is_followed_as_the_simulated_one_is(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        moments = [change + step for change in (SPRING_FORWARD, FALL_BACK) for step in (-1, 0)]
        local = [Clock().local(moment) for moment in moments]
    time.tzset()
    assert local == [in_berlin(moment) for moment in moments]
    assert local[:2] == [datetime(2026, 3, 29, 1, 59, 59), datetime(2026, 3, 29, 3)]


def test_the_next_change_is_found_past_a_skipped_week_and_never_for_a_whole_one():
    timetable = Timetable(Clock(lambda: utc("2026-03-22 02:00"), local=in_berlin))
    assert timetable.state(parse_schedule("Sun 02:15-02:45")).next_change == utc("2026-04-05 00:15")
    assert timetable.state(parse_schedule("weekdays; weekends")).next_change is None


async def test_outside_the_schedule_the_rig_is_paused_and_healthy_until_a_reload_lifts_it():
    async with staged(now=0, schedule="23-6") as stage:
        _, status = await stage.order("resume")
        assert (status["state"], status["pause_reasons"]) == ("paused", ["schedule"])
        assert status["reason"] == "it is outside its schedule until Fri 23:00"
        start = utc("2026-01-09 22:00")
        assert status["schedule"] == {"periods": ["23:00-06:00"], "next_change": start}
        assert await stage.ask("GET", "/healthz") == (200, "paused\n")
        assert status_line(stage.snapshot()).startswith("paused: it is outside its schedule")
        await stage.use(schedule="Fri")
        assert stage.snapshot().state == "mining"
        await stage.use()
        assert stage.snapshot().schedule is None


async def test_a_suspend_or_a_clock_that_is_set_is_followed_at_once():
    async with staged(now=0, schedule="23-6") as stage:
        for hours, state, change in [
            (12, "mining", "01-10 05:00"),
            (24, "mining", "01-11 05:00"),
            (-48, "mining", "01-09 05:00"),
            (7, "paused", "01-09 22:00"),
        ]:
            stage.epoch += hours * HOUR
            now = await stage.wait(0)
            assert (now.state, now.schedule.next_change) == (state, utc(f"2026-{change}"))


async def test_a_hold_and_the_schedule_must_both_allow_mining():
    async with staged(now=0, schedule="23-6") as stage:
        assert (await stage.order("pause", hold="desk"))[1]["pause_reasons"] == ["hold", "schedule"]
        assert (await stage.wait(12 * HOUR)).pause_reasons == ["hold"]
        assert (await stage.order("resume", hold="desk"))[1]["state"] == "mining"
