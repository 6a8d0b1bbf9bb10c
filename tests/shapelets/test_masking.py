import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evots.shapelets import masking
from evots.shapelets.masking import all_masks, collisions, distinguishing_power, top_candidates
from evots.shapelets.sax import count_symbols, sax_words, segment_width
from tests import naive_shapelets as twin

# The paper's Figure 7A: in how many of five masks each word met each series. Two are of each class.
FIGURE_7 = np.array(
    [[5, 5, 0, 0], [5, 1, 1, 1], [5, 3, 0, 0], [0, 5, 1, 1], [0, 5, 0, 5],
     [1, 0, 5, 3], [3, 0, 5, 2]]
)  # fmt: skip


def count_collisions(words_of_series, labels, masks):
    words = np.array([word for words in words_of_series for word in words], np.uint32)
    ends = np.cumsum([len(words) for words in words_of_series])
    masks = np.array(masks, np.uint32)
    hits, firsts = collisions(words, ends, np.array(labels), max(labels) + 1, masks)
    assert firsts.tolist() == sorted(np.unique(words, return_index=True)[1])
    return dict(zip(words[firsts].tolist(), hits.T.tolist(), strict=True))


def test_the_papers_worked_example():
    """Mask j hides bit j, so a word with bit j flipped meets the reference under it alone."""
    masks = [0xFFFFFFFF ^ 1 << bit for bit in range(5)]
    references = [number << 8 for number in range(7)]
    series = [
        [word ^ flip for word, times in zip(references, column, strict=True)
         for flip in ([0] if times == 5 else [1 << bit for bit in range(times)])]
        for column in FIGURE_7.T
    ]  # fmt: skip
    hits = count_collisions(series, [0, 0, 1, 1], masks)
    close = [hits[word] for word in references]
    assert close == [[10, 0], [6, 2], [8, 0], [5, 2], [5, 5], [1, 8], [3, 7]]
    power = distinguishing_power(np.array(close, np.int32).T.copy(), np.array([2, 2]))
    assert power.tolist() == [20, 8, 16, 6, 0, 14, 8]


def test_a_word_that_is_as_common_in_every_class_has_no_power():
    hits = np.array([[0, 10, 5, 10], [0, 30, 15, 0], [0, 60, 30, 0]], np.int32)
    assert distinguishing_power(hits, np.array([1, 3, 6])).tolist() == [0, 0, 0, 36]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(
        st.tuples(st.lists(st.integers(0, 255), max_size=12), st.integers(0, 3)),
        min_size=1,
        max_size=6,
    ),
    st.lists(st.integers(0, 2**32 - 1), min_size=1, max_size=4),
)
def test_collisions_equal_the_naive_count(series, masks):
    words = [[word * 0x01010101 for word in words] for words, _ in series]
    labels = [label for _, label in series]
    assert count_collisions(words, labels, masks) == twin.collisions(words, labels, masks)


@pytest.mark.parametrize("length", [1, 3, 10, 16, 17, 31, 32, 47, 100])
def test_words_equal_the_naive_ones(length):
    rng = np.random.default_rng(length)
    series = [rng.normal(size=size).cumsum() + 50 for size in (5, 60, 150)]
    series[2][:20] = series[2][20]
    data = twin.training_set(series)
    expected, ends = [], []
    for start, size in zip(data.starts, data.lengths, strict=True):
        words = list(map(twin.sax_word, twin.windows(data.samples[start : start + size], length)))
        expected += [(w, start + at) for at, w in enumerate(words) if not at or w != words[at - 1]]
        ends.append(len(expected))
    found = sax_words(data.samples, data.starts, data.lengths, length, segment_width(length))
    assert list(zip(found[0], found[1], strict=True)) == expected
    assert found[2].tolist() == ends


@pytest.mark.parametrize(("length", "hidden"), [(1, 1), (10, 3), (16, 4), (17, 3), (1024, 4)])
def test_a_mask_hides_a_quarter_of_the_symbols_whole(length, hidden):
    symbols = all_masks(count_symbols(length))[:, None] >> 2 * np.arange(16) & 3
    assert set(symbols.ravel()) == {0, 3}
    assert ((symbols[:, : count_symbols(length)] == 0).sum(axis=1) == hidden).all()


def test_the_top_word_is_the_shape_that_one_class_shares():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(10, 50)), np.arange(10) % 2
    X[y == 1, 20:36] = rng.normal(size=16)
    data = twin.training_set(X, y)
    (offset,) = top_candidates(data, 0, 16, np.arange(10) * 101, 1)
    assert offset == data.starts[data.labels.argmax()] + 20


def test_the_words_of_a_large_node_come_from_a_sample_with_every_class(monkeypatch):
    monkeypatch.setattr(masking, "MAX_SAMPLES", 200)
    sample = masking.word_sample(twin.training_set(np.ones((401, 10)), [0] * 300 + [1] * 100 + [2]))
    assert sample.class_sizes == pytest.approx([15, 5, 1], abs=1)


def test_very_many_classes_are_sampled_too(monkeypatch):
    monkeypatch.setattr(masking, "MAX_COUNTERS", 1000)
    sample = masking.word_sample(twin.training_set(np.ones((100, 10)), np.arange(100) % 50))
    assert len(sample.class_sizes) == 10
    assert sample.lengths.sum() <= 200
