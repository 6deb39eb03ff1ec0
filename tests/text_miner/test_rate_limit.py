import time
from concurrent.futures import ThreadPoolExecutor

from bioinfuse.text_miner.remote.rate_limit import RateLimiter
from tests.support.fixtures import get_stack_settings, run_test_stack


def time_nine_requests():
    def send_requests(_):
        limiter = RateLimiter("test", 0.05)
        for _ in range(3):
            limiter.acquire()

    start = time.monotonic()
    with ThreadPoolExecutor(3) as workers:
        list(workers.map(send_requests, range(3)))
    return time.monotonic() - start


def test_workers_on_one_machine_share_a_rate_limit(monkeypatch, tmp_path):
    monkeypatch.setenv("BIOINFUSE_CACHE", str(tmp_path))
    assert time_nine_requests() >= 8 * 0.048


def test_workers_of_a_cluster_share_a_rate_through_redis(monkeypatch, tmp_path):
    with run_test_stack(tmp_path / "stack") as stack:
        monkeypatch.setenv("BIOINFUSE_BROKER_URL", get_stack_settings(stack).broker_url)
        monkeypatch.setenv("BIOINFUSE_CACHE", str(tmp_path / "cache"))
        assert time_nine_requests() >= 8 * 0.048
    assert not (tmp_path / "cache" / "rate").exists()
