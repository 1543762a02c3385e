"""`cuda` skips the padding of a batch when it is asked to."""

import pytest

import sardonyx
from tests.optimizer.test_padding_removal import MASKS, encoder, mask_of
from tests.providers.cuda.device_checks import check_on_device
from tests.support import assert_outputs_match, reference_outputs


@pytest.mark.parametrize("name", MASKS)
@pytest.mark.parametrize("pooling", ["first", "mean", "none"])
def test_only_the_list_of_live_rows_is_made_on_the_host(name, pooling):
    model = encoder(mask_of(name), pooling=pooling)
    options = sardonyx.SessionOptions()
    options.add_session_config_entry("session.padding", "zeros" if pooling == "none" else "skip")
    session = sardonyx.InferenceSession(model.data, options, ["CUDAExecutionProvider"])
    (expected,) = reference_outputs(model)
    if pooling == "none":
        expected = expected * (mask_of(name)[..., None] != 0)

    assert_outputs_match(session.run(None, model.feeds), [expected])
    assert {node.op for node in session.get_placement() if node.provider == "CPUExecutionProvider"} == {"ListLiveRows"}


def test_the_padding_is_computed_by_default():
    assert "ListLiveRows" not in check_on_device(encoder(mask_of("holes")))
