"""Hypothesis strategies that corrupt one value in a valid JSON message."""

import json

from hypothesis import strategies as st

JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 70) | st.floats() | st.text("0af z", max_size=8),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.just("message"), inner),
    max_leaves=6,
)


def _containers(value):
    if value and isinstance(value, dict | list):
        yield value
        for item in value.values() if isinstance(value, dict) else value:
            yield from _containers(item)


@st.composite
def damaged(draw, valid_messages):
    message = json.loads(json.dumps(draw(st.sampled_from(valid_messages))))
    part = draw(st.sampled_from(list(_containers(message))))
    places = list(part) if isinstance(part, dict) else range(len(part))
    part[draw(st.sampled_from(places))] = draw(JSON)
    return message
