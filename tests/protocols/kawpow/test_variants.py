"""A job's height and seed are checked against each other before anything is allocated."""

import pytest

from poolclient.algorithms import parse_algorithm
from poolclient.config.pool import Pool
from poolclient.net.errors import MisconfiguredError, SourceError
from poolclient.protocols.registry import protocol_of
from poolclient.settings.urls import parse_pool_url
from tests.protocols.kawpow.conversation import KawpowConversation, notify
from tests.protocols.kawpow.facts import FIRO_CAPPED_SEED, FIRST_SEED, SECOND_SEED, SHARE


@pytest.mark.parametrize(
    ("chosen", "height", "seed", "cure"),
    [
        ("firopow", SHARE.height, SHARE.seed, "use -a kawpow or -a meowpow"),
        ("kawpow", 1_436_000, FIRO_CAPPED_SEED, "use -a firopow"),
        ("kawpow", 23_999, SECOND_SEED, "use -a evrprogpow"),
        ("meowpow", 27_500, SECOND_SEED, "use -a meraki"),
        ("meowpow", 9_000_000, FIRO_CAPPED_SEED, "use -a firopow"),
    ],
)
def test_another_variants_job_is_refused_with_the_cure(chosen, height, seed, cure):
    with pytest.raises(MisconfiguredError, match=f"not {chosen}: {cure}$"):
        KawpowConversation.logged_in(chosen).hear(notify(height=height, seed=seed))


def test_firo_keeps_its_capped_epoch():
    message = notify(height=1_436_000, seed=FIRO_CAPPED_SEED)
    talk = KawpowConversation.logged_in("firopow").hear(message)
    assert (talk.jobs[0].algorithm.epoch.number, talk.notices) == (650, [])


@pytest.mark.parametrize("height", [10**9, 2**32, 2**64 - 1])
def test_an_absurd_height_is_refused_by_name(height):
    with pytest.raises(SourceError, match=f"kawpow cannot be mined at height {height}"):
        KawpowConversation.logged_in().hear(notify(height=height))


@pytest.mark.slow
def test_a_seed_of_no_epoch_is_refused_by_name():
    with pytest.raises(SourceError, match=f"seed belongs to no epoch: {'12' * 32}"):
        KawpowConversation.logged_in().hear(notify(seed="12" * 32))


def test_a_seed_of_the_wrong_epoch_is_warned_of_once_and_the_height_is_trusted():
    talk = KawpowConversation.logged_in()
    talk.hear(notify("a", seed=FIRST_SEED), notify("b", seed=FIRST_SEED))
    assert [job.algorithm.seed.hex() for job in talk.jobs] == [SHARE.seed] * 2
    (notice,) = talk.notices
    assert (notice.warning, "height 4415577" in notice.text) == (True, True)


@pytest.mark.parametrize(
    ("chosen", "cure"),
    [("kawpow", "try -a meowpow"), ("meowpow", "try -a kawpow"), ("meraki", "with -a")],
)
def test_the_advice_on_rejections_names_the_variant_whose_jobs_look_the_same(chosen, cure):
    pool = Pool(parse_pool_url("pool:1"), parse_algorithm(chosen), "me")
    assert protocol_of(pool).advice_on_rejections(pool).endswith(cure)
