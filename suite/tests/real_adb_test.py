"""--target through the real adb and adbd, on a root of mksh and toybox. `make test-adb` runs it.

adbd gives a root shell to anyone, on every address and on vsock. So this starts itself again in
namespaces of its own, under a seccomp filter that refuses vsock, and starts adbd only once it has
seen that both hold.
"""

import ctypes
import errno
import os
import platform
import shutil
import socket
import struct
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

from adb_test import npy
from terminal import AWKWARD, BUILD, GEMM, QUICKLY, SOURCE, Terminal

SERIAL = "127.0.0.1:5555"
PHONE = [f"--target=adb://{SERIAL}", "--backend=cpu"]

# The audit number of each architecture, and its number for socket().
SYSTEMS = {"x86_64": (0xC000003E, 41), "aarch64": (0xC00000B7, 198)}


def refuse_vsock():
    """Also refuses the other ways to make a socket: io_uring, and another architecture's calls."""
    architecture, socket_call = SYSTEMS[platform.machine()]
    load, if_equal, if_at_least, give = 0x20, 0x15, 0x35, 0x06
    io_uring_setup, x32 = 425, 0x40000000
    program = [
        (load, 0, 0, 4),
        (if_equal, 0, 6, architecture),
        (load, 0, 0, 0),
        (if_at_least, 4, 0, x32),
        (if_equal, 3, 0, io_uring_setup),
        (if_equal, 0, 3, socket_call),
        (load, 0, 0, 16),
        (if_equal, 0, 1, socket.AF_VSOCK),
        (give, 0, 0, 0x50000 | errno.EXDEV),
        (give, 0, 0, 0x7FFF0000),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *each) for each in program))
    libc = ctypes.CDLL(None, use_errno=True)
    no_new_privileges, set_seccomp, as_filter = 38, 22, 2
    libc.prctl(no_new_privileges, 1, 0, 0, 0)
    libc.prctl(set_seccomp, as_filter, struct.pack("HP", len(program), ctypes.addressof(code)))


def check_confinement(outer_network):
    names = [name for _, name in socket.if_nameindex()]
    routes = Path("/proc/net/route").read_text().splitlines()[1:]
    if os.readlink("/proc/self/ns/net") == outer_network or routes or "lo" not in names:
        sys.exit("adbd was not started: there is no network namespace of its own")
    try:
        socket.socket(socket.AF_VSOCK).close()
    except OSError as error:
        if error.errno == errno.EXDEV:  # Only the filter gives this one.
            return
    sys.exit("adbd was not started: vsock is not refused")


class RealAdb(Terminal):
    @classmethod
    def setUpClass(cls):
        home = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        root = home / "phone"
        shutil.copytree(BUILD / "phone", root, symlinks=True)
        for folder in ["system/bin", "data/local/tmp", "proc", "sys", "dev"]:
            (root / folder).mkdir(parents=True, exist_ok=True)
        toybox = next(path for path in root.rglob("toybox") if path.parent.name == "bin")
        inside = "/" + str(toybox.relative_to(root))
        for name in subprocess.check_output(["chroot", root, inside], text=True).split():
            (root / "system/bin" / name).symlink_to(inside)
        for shell in ["bin/sh", "system/bin/sh"]:
            (root / shell).unlink(missing_ok=True)
            (root / shell).symlink_to("/bin/mksh")
        (root / "etc/passwd").write_text("root:x:0:0::/data:/bin/sh\n")
        for folder in ["proc", "sys", "dev"]:
            subprocess.run(["mount", "--bind", "-r", f"/{folder}", root / folder], check=True)
            cls.addClassCleanup(subprocess.run, ["umount", "-l", root / folder], check=True)
        os.environ |= {"HOME": str(home), "ADB_MDNS": "0", "ADB_LIBUSB": "0"}
        (adbd,) = [
            path
            for path in root.rglob("adbd")
            if path.is_file() and not path.is_symlink() and os.access(path, os.X_OK)
        ]
        command = [shutil.which("chroot"), root, "/" + str(adbd.relative_to(root))]
        server = subprocess.Popen(command, env={"PATH": "/system/bin", "TMPDIR": "/data/local/tmp"})
        cls.addClassCleanup(server.wait)
        cls.addClassCleanup(server.kill)
        for _ in range(100):
            answer = subprocess.run(["adb", "connect", SERIAL], capture_output=True, text=True)
            if "connected to" in answer.stdout:
                break
            time.sleep(0.1)
        subprocess.run(["adb", "-s", SERIAL, "wait-for-device"], check=True, timeout=30)

    def test_a_network_is_tuned_packed_and_run(self):
        model = SOURCE / "suite/workloads/demo.onnx"
        self.hone("tune", model, "--db=a.db", "--layout=nhwc", "--trials=2", *PHONE)
        self.hone("pack", model, "--db=a.db", "-o", "demo.hone")
        self.assertEqual(self.json("explain", "demo.hone", *PHONE)[-1]["source"], "exact")
        (self.folder / "x.npy").write_bytes(npy((1, 3, 96, 96), [i % 7 for i in range(27648)]))
        self.hone("run", "demo.hone", "--in=x.npy", "--out=there.npy", *PHONE)
        self.hone("run", "demo.hone", "--in=x.npy", "--out=here.npy", "--backend=cpu")
        self.assertEqual(*[(self.folder / name).read_bytes() for name in ["there.npy", "here.npy"]])

    def test_a_night_comes_back_with_its_label_and_a_status_comes_back_as_it_was(self):
        self.hone("nightly", GEMM, "--db=a.db", *QUICKLY, PHONE[0], "--label", AWKWARD)
        self.assertEqual(self.query("SELECT label, state FROM runs"), [(AWKWARD, "finished")])
        self.hone("space", GEMM, "--isa=neon", *PHONE, status=5)
        self.assertRegex(self.json("doctor", *PHONE)["cpu"]["product"], "^ok")
        left = self.hone("-s", SERIAL, "shell", "ls /data/local/tmp/hone/jobs", program="adb")
        self.assertEqual(left.stdout, "")


if __name__ == "__main__":
    if "OUTER_NETWORK" not in os.environ:
        os.environ["OUTER_NETWORK"] = os.readlink("/proc/self/ns/net")
        apart = ["--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
        os.execvp("unshare", ["unshare", *apart, sys.executable, "-B", *sys.argv])
    refuse_vsock()
    check_confinement(os.environ["OUTER_NETWORK"])
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    unittest.main()
