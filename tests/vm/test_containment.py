"""Accounts, cgroups and shortages, which need a machine of their own."""

import pytest

from machine import CONFIG

CGROUP = "/sys/fs/cgroup/system.slice/poold.service"
HOG = "tail /dev/zero"


def configure(vm, text):
    vm.write(CONFIG, text)
    vm.run("systemctl restart poold")


def test_a_job_cannot_read_the_store_use_the_socket_signal_the_daemon_or_leave_its_cgroup(vm):
    vm.run("usermod -aG poold-admin poold-job; systemctl restart poold")
    daemon = vm.unit("MainPID")
    for attempt, refusal in [
            ("cat /var/lib/poold/poold.db", "Permission denied"),
            ("poolctl --system stats", "because jobs run as that account"),
            (f"kill {daemon}", "not permitted"),
            ("kill $PPID", "not permitted"),
            (f"cat /proc/{daemon}/environ", "Permission denied"),
            (f"echo $$ > {CGROUP}/daemon/cgroup.procs", "Permission denied"),
            ("echo max > /sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup)/memory.max", "Permission denied")]:
        status, output = vm.attempt(f"poolctl run --memory 100M --shell -- '{attempt}'")
        assert status != 0 and refusal in output, attempt
    vm.run("gpasswd -d poold-job poold-admin")


def test_neither_a_job_nor_any_thread_of_the_daemon_has_a_capability(vm):
    sets = "grep -hE '^Cap(Inh|Prm|Eff|Amb)'"
    for shown in (vm.run(f"poolctl run -- {sets} /proc/self/status"),
                  vm.run(f"{sets} /proc/{vm.unit('MainPID')}/task/*/status")):
        assert {int(line.split()[1], 16) for line in shown.splitlines()} == {0}


def test_a_pool_can_name_its_account_but_not_the_daemons(vm):
    configure(vm, "pools.bobs.user = 'bob'\n")
    assert vm.run("poolctl run --pool bobs -- sh -c 'id -Gn; pwd'").split() == ["bob", "poold-run",
                                                                                "/home/bob"]
    vm.run(f"echo 'pools.anns.user = \"ann\"' >> {CONFIG}; systemctl reload poold")
    vm.until("poolctl stats --pool anns")
    assert "needs a restart" in vm.run("poolctl run --pool anns -- id", status=64)
    for account in ("root", "poold"):
        vm.write(CONFIG, f"pools.default.user = '{account}'")
        assert "take the daemon over" in vm.run("poold --system --check-config", status=78)


def test_a_job_over_its_memory_limit_is_killed_whole_and_says_so(vm):
    daemon = vm.unit("MainPID")
    vm.run("poolctl resize --size 1")
    output = vm.run(f"poolctl run --memory 32M --shell -- 'sleep 600 & {HOG}; echo survived'", status=125)
    assert "ran out of memory and was killed; its limit is 32MiB" in output and "survived" not in output
    vm.run("pgrep -u poold-job", status=1)
    assert "memory" not in vm.run("poolctl run --shell -- 'kill -KILL $$'", status=137)
    assert vm.run("poolctl run --shell -- 'head -c 50M /dev/zero | tail | wc -c'") == str(50 << 20)
    assert vm.unit("MainPID") == daemon


def test_a_job_that_the_services_own_limit_kills_says_so_too(vm):
    vm.run("systemctl set-property --runtime poold MemoryMax=150M")
    assert "ran out of memory" in vm.run(f"poolctl run -- {HOG}", status=125)
    assert vm.unit("NRestarts") == "0"


def test_cpus_bounds_a_jobs_processor_time(vm):
    job = vm.run("poolctl submit --cpus 0.1 --timeout 4s --shell -- 'while :; do :; done'")
    vm.run(f"poolctl wait {job}", status=1)
    assert 0 < float(vm.job(job)["cpu_time"].rstrip("s")) < 1


def test_processes_stops_a_job_that_forks_without_end_and_nothing_is_left(vm):
    output = vm.run("poolctl run --processes 8 --shell -- 'while :; do setsid sleep 600 & done'", status=2)
    assert "reached its limit of 8 processes" in output
    vm.run("pgrep -u poold-job", status=1)
    assert vm.run(f"find {CGROUP} -name 'job-*'") == ""


def test_a_pools_limits_are_defaults_for_all_and_ceilings_below_admin(vm):
    configure(vm, "access.users.bob = 'run'\npools.default.memory = '32M'")
    assert "32MiB" in vm.run(f"poolctl run -- {HOG}", status=125, user="bob")
    assert "memory of 32MiB" in vm.run("poolctl run --memory 33M -- true", status=77, user="bob")
    assert "16MiB" in vm.run(f"poolctl run --memory 16M -- {HOG}", status=125, user="bob")
    assert "48MiB" in vm.run(f"poolctl run --memory 48M -- {HOG}", status=125)


def test_a_handler_has_its_pools_account_and_limits(vm):
    vm.write("/etc/poold/handler.sh", """echo ready >&3
        while read -r job length <&3; do
          [ "$length" = 0 ] || tail /dev/zero
          printf '%s ok 9\\n%s' "$job" "$(id -un)" >&3
        done""")
    configure(vm, "handlers.hog = {command = ['sh', 'handler.sh'], memory = '32M'}")
    assert "ran out of memory" in vm.run("echo | poolctl call hog", status=1)
    assert vm.run("poolctl call hog") == "poold-job"


def test_a_killed_shim_leaves_neither_processes_nor_its_cgroup(vm):
    job = vm.occupy()
    vm.run("pkill -KILL poold-shim")
    assert "poold-shim" in vm.run(f"poolctl wait {job}", status=1)
    vm.until(f'! pgrep -u poold-job && [ -z "$(find {CGROUP} -name "job-*")" ]')
    vm.run("poolctl run -- true")


def test_a_queued_job_whose_limit_cannot_be_enforced_waits_for_a_daemon_that_can(vm):
    vm.run("poolctl resize --size 1")
    vm.occupy()
    job = vm.run("poolctl submit --memory 64M -- true")
    vm.write("/run/systemd/system/poold.service.d/none.conf", "[Service]\nDelegate=no\n")
    vm.run("systemctl daemon-reload; pkill -KILL -x poold")
    vm.until("poolctl stats | grep 'a limit on memory cannot be enforced'")
    assert "Delegate=yes" in vm.run("poolctl submit --memory 64M -- true", status=64)
    vm.run("poolctl run -- true")
    assert vm.job(job)["state"] == "JOB_STATE_QUEUED"
    vm.run("rm -r /run/systemd/system/poold.service.d; systemctl daemon-reload; systemctl restart poold")
    vm.run(f"poolctl wait {job}")


# A job needs a worker's thread, a shim and a process. A resident needs another thread.
@pytest.mark.parametrize("spare", [0, 1, 2])
def test_a_shortage_of_threads_or_processes_delays_jobs_and_fails_none(vm, spare):
    vm.write("/etc/poold/handler.sh",
             'echo ready >&3; while read -r job _ <&3; do echo "$job ok 0" >&3; done')
    configure(vm, "handlers.empty.command = ['sh', 'handler.sh']")
    vm.run(f"poolctl stats; echo $(($(cat {CGROUP}/pids.current) + {spare})) > {CGROUP}/pids.max")
    jobs = vm.run("poolctl submit -- true; poolctl call --detach empty; poolctl submit -- true").split()
    vm.until(f"[ $(cut -d' ' -f2 {CGROUP}/pids.events {CGROUP}/*/pids.events | sort -n | tail -1) -gt 5 ]")
    assert vm.run("poolctl --json list --state failed,succeeded") == ""
    vm.run(f"echo max > {CGROUP}/pids.max; poolctl wait {' '.join(jobs)}")


def test_the_user_unit_gives_a_personal_daemon_with_limits(vm):
    vm.run("loginctl enable-linger ann")
    vm.until("systemctl --user enable --now poold", user="ann")
    assert vm.run("cd /tmp; poolctl run -- sh -c 'id -un; pwd'", user="ann").split() == ["ann", "/tmp"]
    assert "out of memory" in vm.run(f"poolctl run --memory 32M -- {HOG}", status=125, user="ann")
    vm.run("loginctl disable-linger ann")
