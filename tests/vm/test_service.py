"""The package, and the daemon under systemd."""

import time

from machine import CONFIG
from manual import shown


def test_after_the_install_it_is_running_and_runs_jobs_as_their_own_account(vm):
    assert (vm.unit("ActiveState"), vm.unit("UnitFileState")) == ("active", "enabled")
    assert vm.run("poolctl run -- sh -c 'id -un; pwd > /dev/stdout'").split() == [
        "poold-job", "/var/lib/poold-job"]
    vm.until("systemctl show poold -p StatusText | grep 'Serving: 0 running, 0 queued'")
    assert vm.run("systemd-analyze verify --man=no poold.service") == ""
    files = vm.run("dpkg -L poold")
    assert all(name in files for name in ("man1/poolctl.1.gz", "man8/poold.8.gz", "completions/poolctl"))


def test_the_socket_admits_by_group(vm):
    assert "[access]" in vm.run("poolctl stats", status=77, user="ann")
    assert vm.run("SECRET=1 poolctl run -- printenv", user="bob").count("SECRET") == 0
    assert "needs the role admin" in vm.run("poolctl resize --size 3", status=77, user="bob")
    roots = vm.run("poolctl submit -- echo private")
    vm.run(f"poolctl logs {roots}", status=77, user="bob")
    assert "private" not in vm.run("poolctl list", user="bob")

    vm.run(f"printf '[access.users]\\nann = \"admin\"' > {CONFIG}; systemctl reload poold")
    vm.until("poolctl resize --size 3", user="ann")
    vm.run("poolctl stats", status=77, user="bob")
    assert f"uid:{vm.run('id -u ann')} calls UpdatePool" in vm.run("journalctl -u poold")


def test_a_reload_keeps_a_resize_and_a_bad_file_fails_it_and_is_logged_as_an_error(vm):
    vm.run("poolctl resize --size 5")
    vm.run(f"echo '[pools.video]' >> {CONFIG}; systemctl reload poold")
    vm.until("poolctl stats --pool video")
    assert vm.stats()["core_size"] == 5
    vm.run(f"echo 'colour = 1' >> {CONFIG}; systemctl reload poold", status=1)
    assert vm.unit("ActiveState") == "active"
    vm.until("journalctl -u poold -p err | grep 'colour: unknown key'")
    assert "listening on" not in vm.run("journalctl -u poold -p warning")

    vm.run("systemctl restart poold", status=1)
    assert (vm.unit("ActiveState"), vm.unit("ExecMainStatus")) == ("failed", "78")


def test_a_restart_lets_jobs_finish_past_the_units_timeout_and_keeps_the_queue(vm):
    vm.write("/run/systemd/system/poold.service.d/brief.conf", "[Service]\nTimeoutStopSec=4s\n")
    vm.run("systemctl daemon-reload; poolctl resize --size 1")
    running = vm.occupy()
    queued = vm.run("poolctl submit -- true")
    vm.run("systemctl restart --no-block poold")
    vm.until("systemctl show poold -p StatusText | grep 'Stopping: 1 running'")
    time.sleep(5)  # This is the experiment, and not a wait.
    former = vm.unit("MainPID")
    vm.run("touch /tmp/gate")
    vm.until(f"systemctl is-active poold && [ $(systemctl show poold --value -p MainPID) != {former} ]")
    vm.run(f"poolctl wait {running} {queued}")


def test_after_sigkill_it_is_started_again_with_no_process_left_and_its_limits_work(vm):
    vm.run("poolctl resize --size 1")
    running = vm.occupy()
    queued = vm.run("poolctl submit --memory 64M -- true")
    vm.run("pkill -KILL '^poold'")
    vm.until(f"poolctl wait {queued}")
    assert vm.job(running)["state"] == "JOB_STATE_LOST"
    vm.run("pgrep -u poold-job", status=1)


def test_the_watchdog_restarts_a_daemon_that_is_stuck_on_its_disk_and_no_other(vm):
    vm.write("/run/systemd/system/poold.service.d/brief.conf", "[Service]\nWatchdogSec=6s\n")
    vm.run("""systemctl stop poold; truncate -s 128M /run/disk; mkfs.ext4 -q /run/disk
              mount /run/disk /var/lib/poold; systemctl daemon-reload; systemctl start poold""")
    time.sleep(8)  # This is the experiment, and not a wait.
    assert vm.unit("NRestarts") == "0"
    vm.run("fsfreeze -f /var/lib/poold; (poolctl submit -- true &)")
    vm.until("journalctl -u poold | grep 'Watchdog timeout'")
    vm.run("fsfreeze -u /var/lib/poold")
    vm.until("[ $(systemctl show poold --value -p NRestarts) = 1 ] && poolctl run -- true")
    vm.run("systemctl stop poold; umount -l /var/lib/poold")


def test_an_admin_shutdown_stays_down_even_through_an_upgrade(vm):
    vm.run("poolctl shutdown --wait")
    vm.until("[ $(systemctl show poold --value -p SubState) = dead ]")
    assert (vm.unit("Result"), vm.unit("NRestarts")) == ("success", "0")
    vm.install()
    assert vm.unit("ActiveState") == "inactive"


def test_an_upgrade_leaves_a_busy_daemon_running_and_restarts_an_idle_one(vm):
    vm.run("poolctl resize --size 1")
    running = vm.occupy()
    queued = vm.run("poolctl submit -- true")
    daemon = vm.unit("MainPID")
    advice = vm.run("dpkg -i /root/poold.deb").split("keeping the queue:")[1].splitlines()[1]
    assert vm.unit("MainPID") == daemon
    vm.run(f"(sleep 1; touch /tmp/gate) & {advice}")
    vm.run(f"poolctl wait {running} {queued}")
    assert vm.unit("MainPID") != daemon

    daemon = vm.unit("MainPID")
    vm.install()
    assert vm.unit("MainPID") not in (daemon, "0")


def test_the_manuals_commands_let_a_remote_client_in(vm):
    vm.run(f"""cd /home/ann; sed -i 's/^#listen/listen/' {CONFIG}
               echo 127.0.0.1 build.example.org > /etc/hosts
               {shown("operating.md Remote clients 1")} chown ann build.pem ci.token""")
    assert "Linux" in vm.run("cd; " + shown("operating.md Remote clients 2"), user="ann")
    assert vm.run("poolctl --server build run -- id -un", user="ann") == "poold-job"


def test_removal_stops_it_and_keeps_the_jobs_and_purging_does_not(vm):
    job = vm.run("poolctl submit -- true")
    vm.run("dpkg -r poold")
    vm.run("pgrep poold", status=1)
    vm.install()
    vm.run(f"poolctl wait {job}")
    vm.run("dpkg -P poold")
    assert vm.run("ls -d /var/lib/poold /etc/poold /etc/systemd/system/*/poold* 2>/dev/null", status=2) == ""
    vm.install()


def test_the_manuals_commands_install_it(vm):
    vm.write("/tmp/scripts/package", "echo /root/poold.deb")
    vm.run("dpkg -P poold; useradd -m cat; chmod +x /tmp/scripts/package")
    as_root = 'cd /tmp; USER=cat; sudo() { "$@"; }\n'
    assert "(poold-job)" in vm.run(as_root + shown("operating.md Installing 1"))
    assert "(poold-job)" in vm.run(shown("operating.md Installing 1").splitlines()[-1], user="cat")
