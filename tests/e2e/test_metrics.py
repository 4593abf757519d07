import re
import socket
import subprocess
import urllib.error
import urllib.request

import pytest

from harness import ROOT

PROMTOOL = ROOT / "build/unpacked/usr/bin/promtool"


@pytest.fixture
def url(daemon):
    daemon.start(config='metrics_listen = "127.0.0.1:0"\npools.default = {core_size = 1, queue_capacity = 1}')
    return re.search(r"http://\S+", daemon.log())[0]


def fetch(url):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as response:
        return response.read().decode()


def test_the_metrics_pass_promtool_and_tell_what_happened(daemon, url):
    daemon.ctl("run", "--", "false", status=1)
    daemon.occupy()
    daemon.submit("--", "true")
    daemon.ctl("submit", "--", "true", status=75)
    page = fetch(url)
    subprocess.run([PROMTOOL, "check", "metrics"], input=page.encode(), check=True)
    samples = {name: float(value) for name, value in re.findall(r"^poold_(\S+) (\S+)$", page, re.M)}
    for name in ("pool_workers", "pool_active_workers", "queue_jobs", "queue_capacity_jobs",
                 "rejections_total",
                 "job_wait_seconds_count", "job_run_seconds_count"):
        assert samples[name + '{pool="default"}'] == 1, name
    assert samples['jobs_finished_total{pool="default",state="failed"}'] == 1
    assert samples['commit_seconds_bucket{le="+Inf"}'] == samples["commit_seconds_count"] > 2


def test_the_example_alerts_are_valid_and_use_metrics_that_exist(url):
    rules = ROOT / "deploy/alerts.yml"
    subprocess.run([PROMTOOL, "check", "rules", rules], check=True)
    assert set(re.findall(r"poold_\w+", rules.read_text())) <= set(re.findall(r"poold_\w+", fetch(url)))


def test_a_stalled_scraper_holds_up_neither_others_nor_the_exit(daemon, url):
    with socket.create_connection(("127.0.0.1", int(re.search(r":(\d+)", url)[1]))) as stalled:
        stalled.sendall(b"GET /met")
        with pytest.raises(urllib.error.HTTPError, match="404"):
            fetch(url + "x")
        daemon.stop()
