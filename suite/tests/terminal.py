"""Running hone as a user would, in a folder of the test's own."""

import contextlib
import json
import os
import sqlite3
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("HONE_BUILD", SOURCE / "build"))
HONE = BUILD / "bin/hone"

GEMM = "gemm m=8 n=8 k=8"
FLATTEN = "flatten input=2x8x8"
QUICKLY = ["--backend=cpu", "--threads=1", "--benchmark_repetitions=3"]

# It would run or break something in a shell, in GNU parallel, in SQL or in HTML.
AWKWARD = """é'; touch $(touch hit) `touch hit` hit; {} {= die =} "</script><img src=x> --"""


class Terminal(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.environment = dict(os.environ, TMPDIR=str(self.folder))

    def start(self, *words, **environment):
        process = subprocess.Popen(
            words,
            cwd=self.folder,
            env=self.environment | environment,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
        self.addCleanup(process.kill)
        return process

    def finish(self, process, status=0):
        out, err = process.communicate()
        self.assertIn(process.returncode, status if isinstance(status, tuple) else [status], err)
        return subprocess.CompletedProcess(process.args, process.returncode, out, err)

    def hone(self, *words, status=0, program=HONE, **environment):
        return self.finish(self.start(program, *words, **environment), status)

    def json(self, *words, **options):
        return json.loads(self.hone(*words, "--json", **options).stdout)

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        if text.startswith("#!"):
            path.chmod(0o755)
        return path

    def query(self, sql, *values, database="a.db"):
        with contextlib.closing(sqlite3.connect(self.folder / database, timeout=60)) as file, file:
            return file.execute(sql, values).fetchall()

    def wait_until(self, is_ready):
        end = time.monotonic() + 300
        while not is_ready():
            self.assertLess(time.monotonic(), end, "it never happened")
            time.sleep(0.1)

    def wait_for_rows(self, sql, database="a.db"):
        def has_rows():
            with contextlib.suppress(sqlite3.OperationalError):
                return (self.folder / database).exists() and self.query(sql, database=database)

        self.wait_until(has_rows)
