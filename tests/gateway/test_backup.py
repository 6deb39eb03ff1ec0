import pytest

from bioinfuse.client import Refused
from tests.support.fixtures import serve_test_gateway
from tests.support.toy import compute_expected_result


def test_an_update_from_a_damaged_or_another_store_keeps_the_backup(tmp_path):
    backup = tmp_path / "backup"
    with serve_test_gateway(tmp_path / "home") as source:
        job, deleted = source.run(seed=1), source.run(seed=2)
        assert source.client.backup(backup)["jobs"] == 2
        deleted.delete()
        assert source.client.backup(backup)["jobs"] == 1
        next((tmp_path / "home").rglob(f"{job.outputs['result.txt']}.json")).unlink()
        with pytest.raises(Refused, match="The store is damaged"):
            source.client.backup(backup)
    with serve_test_gateway(tmp_path / "empty") as target:
        with pytest.raises(Refused, match="none of the jobs"):
            target.client.backup(backup)
        target.client.restore(backup)
        assert target.client.job(job.id).read("result.txt") == compute_expected_result(seed=1)
        assert target.client.backup(backup)["jobs"] == 1
