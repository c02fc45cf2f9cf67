import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from songs import record, series

from callbox.audio.recording import open_recording
from callbox.core.geometry import EDGES
from callbox.spectrograms.excerpts import Excerpt, read_excerpts
from callbox.spectrograms.zoom import CALL_FRAMES, Zoom

lengths_s = st.floats(np.log(0.0075), np.log(15)).map(np.exp)


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    """A call across the border of the first minute."""
    record(folder := tmp_path_factory.mktemp("long"), series(59.5, 1, 1), 100)
    return open_recording(folder / "audio/a.wav")


@given(lengths_s)
def test_any_call_gets_the_same_width(length_s):
    assert length_s / Zoom.for_calls(length_s).frame_s == pytest.approx(CALL_FRAMES, rel=0.04)


@settings(max_examples=12)
@given(lengths_s)
def test_a_call_is_where_its_box_is_at_any_zoom(recording, length_s):
    excerpt = Excerpt.around(59, 61, Zoom.for_calls(length_s), 3)
    ((_, levels),) = read_excerpts(recording, [excerpt])
    box = series(59.5, 1, 1)[EDGES].to_numpy()
    left, right, top, bottom = (pixels := excerpt.to_pixels(box))[0]
    frame, band = np.nonzero(levels > 0.7 * levels.max())
    slack = 1 + 0.07 * (right - left)  # the call fades in and out
    assert [frame.min(), frame.max() + 1] == pytest.approx([left, right], abs=slack)
    assert top - 4 < band.min() < band.max() < bottom + 4
    assert excerpt.from_pixels(pixels) == pytest.approx(box)


def test_an_excerpt_is_the_same_alone_and_among_others_and_silent_outside(recording):
    zoom = Zoom.for_calls(2)
    excerpts = [Excerpt.around(90, 100, zoom, 20), Excerpt.around(0, 70, zoom, 20), Excerpt(zoom, 500, 30)]
    together = dict(read_excerpts(recording, excerpts, threads=2))
    for k, excerpt in enumerate(excerpts):
        assert np.array_equal(next(read_excerpts(recording, [excerpt]))[1], together[k])
    assert not together[0][-19:].any() and not together[1][:20].any() and together[1][20:].any(axis=1).all()
