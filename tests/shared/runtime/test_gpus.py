import uuid

import pytest

from bioinfuse.shared.errors import Interrupted
from bioinfuse.shared.runtime import gpus


def test_concurrent_steps_get_separate_devices_and_a_third_waits(monkeypatch):
    devices, waits = [uuid.uuid4().hex for _ in range(2)], []
    monkeypatch.setattr(gpus, "list_gpus", lambda: devices)

    def acquire():
        return gpus.acquire_gpu(should_stop=lambda: bool(waits), on_wait=lambda: waits.append(True))

    with acquire() as first, acquire() as second:
        assert [first, second] == devices
        with pytest.raises(Interrupted), acquire():
            pass
    with acquire() as released:
        assert released == devices[0]
