"""scripts/rack against sshd servers that this starts on loopback. It needs the AArch64 bundle."""

import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import time
import unittest
from pathlib import Path

from terminal import AWKWARD, GEMM, HONE, QUICKLY, SOURCE, Terminal

QEMU = "qemu-aarch64 -cpu cortex-a72"


def descendants(pid):
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        with contextlib.suppress(OSError):
            for child in map(int, listing.read_text().split()):
                yield child
                yield from descendants(child)


class Rack(Terminal):
    def setUp(self):
        super().setUp()
        for key in ["host_key", "user_key"]:
            self.hone("-q", "-t", "ed25519", "-N", "", "-f", key, program="ssh-keygen")
        if os.getuid() == 0:
            os.makedirs("/run/sshd", exist_ok=True)
        public = (self.folder / "host_key.pub").read_text()
        self.write("known_hosts", f"rack {public}")
        ssh = self.write(
            "tools/ssh",
            f'#!/bin/sh\nexec {shutil.which("ssh")} -F none -i {self.folder}/user_key -oIdentitiesOnly=yes '
            f'-oHostKeyAlias=rack -oUserKnownHostsFile={self.folder}/known_hosts "$@"\n',
        )
        self.environment |= {"PATH": f"{ssh.parent}:{os.environ['PATH']}", "HONE": str(HONE)}

    # While the socket is open, nothing else can take the port, and it refuses connections.
    def reserve_port(self):
        holder = self.enterContext(socket.socket())
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        return holder.getsockname()[1]

    def serve(self, port, runner=""):
        home = self.folder / f"device {port}"
        home.mkdir(exist_ok=True)
        if runner:
            self.write(f"{home}/uname", "#!/bin/sh\necho aarch64\n")
        config = self.write(
            f"sshd_{port}",
            f"""ListenAddress 127.0.0.1:{port}
            HostKey {self.folder}/host_key
            AuthorizedKeysFile {self.folder}/user_key.pub
            StrictModes no
            PasswordAuthentication no
            PidFile none
            SetEnv "XDG_CACHE_HOME={home}" "TMPDIR={home}" "PATH={home}:/usr/bin:/bin" "HONE_RUNNER={runner}"
            """,
        )
        server = subprocess.Popen(["/usr/sbin/sshd", "-D", "-f", config, "-E", f"{config}.log"])
        self.addCleanup(self.pull_the_plug, server)
        while server.poll() is None:
            with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                return server
            time.sleep(0.05)
        self.fail(Path(f"{config}.log").read_text())

    def pull_the_plug(self, server):
        if server.poll() is None:
            for pid in [server.pid, *descendants(server.pid)]:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            server.wait()

    def rack(self, **environment):
        return self.start(
            SOURCE / "scripts/rack",
            "devices.txt",
            "out",
            "layers.txt",
            "--backend=cpu",
            "--threads=1",
            LABEL=AWKWARD,
            **environment,
        )

    def units(self, status):
        found = self.json("compare", "--db=out/hone.db", status=status)["units"]
        return {unit["unit"]: unit["state"] for unit in found}

    def test_a_dead_device_blocks_nobody_and_a_second_run_resumes(self):
        ports = {name: self.reserve_port() for name in ["sound", "down", "killed midway", "arm"]}
        self.serve(ports["sound"])
        self.serve(ports["arm"], QEMU)
        doomed = self.serve(ports["killed midway"])
        self.write("layers.txt", GEMM)
        lines = [
            f"ssh://127.0.0.1:{port} --unit '{name}' --benchmark_repetitions={150 if ' ' in name else 2} # ok"
            for name, port in ports.items()
        ]
        self.write("devices.txt", "\ufeff# The rack\r\n\r\n" + "\r\n".join(lines))

        rack = self.rack(TRIES="2")
        kept = "SELECT * FROM measurement_list WHERE unit = 'killed midway'"
        self.wait_for_rows(kept, database="out/hone.db")
        self.pull_the_plug(doomed)
        self.assertIn("2 devices dead", self.finish(rack, 5).stdout)
        self.assertEqual(
            self.units(5),
            {"sound": "finished", "down": "dead", "killed midway": "dead", "arm": "finished"},
        )
        self.assertTrue(self.query(kept, database="out/hone.db"))
        traits = self.query(
            "SELECT DISTINCT traits FROM measurements JOIN runs ON runs.id = run JOIN setups ON setups.id = setup"
            " JOIN models ON models.id = model WHERE unit = 'arm' AND outcome = 'ok'",
            database="out/hone.db",
        )
        self.assertIn("neon", traits[0][0])
        self.assertIn("Connection refused", (self.folder / "out/index.html").read_text())
        self.assertIn('errors="1"', (self.folder / "out/junit.xml").read_text())

        self.serve(ports["down"])
        self.finish(self.rack(TRIES="1"), 5)
        self.assertEqual(self.units(5)["down"], "finished")
        runs = self.query(
            "SELECT unit, count(*) FROM runs WHERE label = ? GROUP BY 1",
            AWKWARD,
            database="out/hone.db",
        )
        self.assertEqual(dict(runs), {"sound": 1, "down": 3, "killed midway": 3, "arm": 1})
        self.assertEqual(list(self.folder.rglob("hit")), [])

    def test_a_kernel_travels_with_its_source(self):
        self.serve(port := self.reserve_port())
        kernel = SOURCE / "suite/examples/kernels/sum"
        shutil.copy(kernel.with_suffix(".comp"), self.folder)
        self.write("sum.toml", kernel.with_suffix(".toml").read_text().replace("4_194_304", "400"))
        target = f"--target=ssh://127.0.0.1:{port}"
        self.assertIn("kernel/sum group=", self.hone("space", "sum.toml", target).stdout)
        self.hone("tune", "sum.toml", "--db=a.db", "--trials=2", target)
        self.assertEqual(
            self.query("SELECT problem FROM choice_list"), [("kernel/sum length=400",)]
        )

    def test_a_line_is_split_into_words_and_a_comment_as_a_shell_would(self):
        self.environment["HONE"] = str(self.write("echo", '#!/bin/sh\nprintf "[%s]" "$@" >>said\n'))
        for line, words in [
            ('adb://a --unit "rack #3"', "[adb://a][--unit][rack #3]"),
            (" adb://a --unit 'a \" #b' # it's \"", '[adb://a][--unit][a " #b]'),
            ("adb://a --unit=a#b \\#c d\\ #e\t#f", "[adb://a][--unit=a#b][#c][d #e]"),
        ]:
            said = self.write("said", "")
            self.write("devices.txt", f"  # it's a comment\n{line}\r\n")
            self.finish(self.rack(), 2)  # No database was made.
            self.assertIn(f"[--target]{words}[--db=", said.read_text())
        self.write("devices.txt", "adb://a\nadb://b --unit 'rack #3\n")
        said = self.write("said", "")
        self.assertIn("adb://b --unit 'rack #3", self.finish(self.rack(), 2).stderr)
        self.assertEqual(said.read_text(), "")

    def test_a_device_that_takes_too_long_is_given_up(self):
        port = self.reserve_port()
        self.serve(port)
        self.write("layers.txt", GEMM)
        self.write("devices.txt", f"ssh://127.0.0.1:{port} --pace 1h\n")
        self.finish(self.rack(TRIES="1", TIMEOUT="15s"), 5)
        self.assertIn(self.units((0, 5))[f"127.0.0.1:{port}"], ["unfinished", "dead"])
        # The device is free again: what was running there has ended, and has tidied up.
        jobs = self.folder / f"device {port}/hone/jobs"
        self.wait_until(lambda: not any(jobs.glob("*/run")))

    def test_the_bundle_brings_its_own_loader_where_the_device_has_none(self):
        self.write("root/lib/ld-linux-aarch64.so.1", "")
        port = self.reserve_port()
        self.serve(port, f"{QEMU} -L {self.folder}/root")
        target = f"--target=ssh://127.0.0.1:{port}"
        result = self.hone("tune", GEMM, "--db=a.db", "--trials=3", *QUICKLY[:2], target, "--json")
        self.assertEqual(json.loads(result.stdout)["problems"][0]["state"], "tuned")
        # It has both GPU backends, and looks for the board's drivers.
        missing = self.hone("devices", target).stderr
        self.assertIn("libOpenCL", missing)
        self.assertIn("libEGL", missing)


if __name__ == "__main__":
    unittest.main()
