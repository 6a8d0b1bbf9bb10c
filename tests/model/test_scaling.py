import numpy as np

from evots.data.series import as_series
from evots.language.definition import Channel
from evots.model.scaling import choose_scaling, scaled
from tests import naive
from tests.random_models import random_series

NOISE = np.random.default_rng(0).normal(size=(20, 1, 200))


def scaling(X):
    return choose_scaling(as_series(X), [str(index) for index in range(X.shape[1])])


def test_channels_of_like_size_share_a_scale_and_others_get_their_own():
    channels = scaling(NOISE * np.array([8, 16, 32, 2.0**-30, 2.0**30])[:, None])
    assert [channel.exponent for channel in channels] == [4, 4, 4, -30, 30]


def test_only_a_far_mean_is_taken_out():
    near, far = scaling(NOISE + np.array([[2], [1e6]]))
    assert near.offset == 0 and abs(far.offset - 1e6) < 0.1


def test_a_loggers_rare_error_codes_do_not_set_the_scale():
    spoilt = NOISE.copy()
    spoilt[:, :, 7] = 9.97e36
    assert scaling(spoilt) == scaling(NOISE)


def test_scaled_series_equal_the_naive_twin():
    X = random_series(np.random.default_rng(0), 2, 10, longest=6000)
    channels = [Channel("a", 0.25, 3), Channel("b")]
    for raw, ours in zip(X, scaled(as_series(X), channels), strict=True):
        assert naive.same_bits(ours, naive.scale(raw, channels))
