import json

from hypothesis import given
from hypothesis import strategies as st

from morning.install.json_editing import update_json_text

JSON_VALUES = st.recursive(
    st.none() | st.integers() | st.text(',:"]} a', max_size=3),
    lambda values: st.lists(values, max_size=3) | st.dictionaries(st.sampled_from(["a", "b,", ":"]), values),
    max_leaves=8,
)


@given(JSON_VALUES, JSON_VALUES, st.sampled_from([None, 1, "\t"]))
def test_updated_json_text_encodes_new_value(old_value, new_value, indent):
    assert json.loads(update_json_text(json.dumps(old_value, indent=indent), new_value)) == new_value
