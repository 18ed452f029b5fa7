"""The commands that tune, short of memory or time, or beside another process."""

import fcntl
import os
import signal
import unittest

from terminal import GEMM, HONE, QUICKLY, Terminal

TUNE = ["tune", "--backend=cpu", "--threads=1", "--layout=nchw"]
NIGHTLY = ["nightly", GEMM, *QUICKLY]
DB = "--db=a.db"
FAILURES = "SELECT message FROM trials WHERE outcome <> 'ok'"


class BusyMachine(Terminal):
    def tune_until_steady(self, *words):
        for _ in range(5):
            if "never settled" not in self.hone(*TUNE, DB, *words).stderr:
                break

    def test_a_lack_of_memory_is_not_remembered(self):
        layer = ["conv input=1x64x512x512 out=64 kernel=3 pad=1", "--trials=1"]
        # The operands fit within this, but not the workspace too.
        limited = ["sh", "-c", 'ulimit -v 400000; exec "$@"', "sh", HONE]
        self.assertRegex(self.finish(self.start(*limited, *TUNE, DB, *layer), 1).stderr, "memory")
        self.assertEqual(self.query(FAILURES), [])

    def test_faults_of_the_machine_that_hone_0_1_stored_are_tried_again(self):
        self.tune_until_steady(GEMM, "--trials=3")
        for outcome, message in [
            ("failed", "could not allocate 67117056 bytes of host memory"),
            ("crashed", "the worker ended: exit status 1"),
            ("crashed", "the worker ended: Killed"),
        ]:
            last = "(SELECT max(tried_at) FROM trials)"
            self.query(
                f"UPDATE trials SET outcome = ?, message = ? WHERE tried_at = {last}",
                outcome,
                message,
            )
            self.assertEqual(self.json(*TUNE, DB, GEMM, "--trials=3")["problems"][0]["trials"], 1)

    def test_a_stopped_tuner_is_named_and_not_waited_for(self):
        holder = self.start(HONE, *TUNE, DB, "resnet50")
        self.addCleanup(holder.communicate)
        self.addCleanup(holder.kill)
        self.wait_for_rows("SELECT 1 FROM trials")
        with open(self.folder / "hone-cpu.lock") as lock, self.assertRaises(BlockingIOError):
            for _ in range(100):  # It lets go for a moment between its turns.
                holder.send_signal(signal.SIGSTOP)
                os.waitpid(holder.pid, os.WUNTRACED)
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                fcntl.flock(lock, fcntl.LOCK_UN)
                holder.send_signal(signal.SIGCONT)
        commands = [[*TUNE, GEMM], [*TUNE, GEMM, "--budget=3s"], NIGHTLY]
        waiters = [self.start(HONE, *words, f"--db={i}.db") for i, words in enumerate(commands)]
        for waiter in waiters:
            self.assertIn(f"process {holder.pid} (hone, stopped)", self.finish(waiter, 5).stderr)

    def test_the_wait_for_a_running_process_is_bounded(self):
        with open(self.folder / "hone-cpu.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            for words in [[*TUNE, GEMM], NIGHTLY, [*NIGHTLY, "--retune=1m"]]:
                result = self.hone(*words, DB, "--lock-timeout=0.1s", status=5)
                self.assertRegex(result.stderr, f"gave up .* process {os.getpid()} ")

    def test_a_run_that_tunes_nothing_says_so(self):
        for words in [[*TUNE, GEMM, "--budget=0.001ms"], [*NIGHTLY, "--retune=0.001ms"]]:
            self.assertIn("warning: nothing was tuned", self.hone(*words, DB).stderr)

    def test_the_workspace_limit_is_named_where_it_is_the_cause(self):
        huge = self.hone("space", "gemm m=1 n=1 k=25000000", "--backend=cpu", status=2)
        self.assertIn("--max-workspace", huge.stderr)
        # Here other variants fit, and the preferred values of some that don't break another rule.
        layer = "conv input=1x8x4x4 out=8 kernel=3 pad=1 layout=nhwc"
        for backend in ["cpu", "gles"]:
            ample, scant = (
                self.hone("space", layer, f"--backend={backend}", *limit).stderr.splitlines()
                for limit in [[], ["--max-workspace=4096"]]
            )
            reasons = [line for line in scant if "left out" in line and line not in ample]
            self.assertTrue(reasons)
            for reason in reasons:
                self.assertIn("--max-workspace", reason)
            for reason in ample:
                self.assertTrue("left out" not in reason or reason in scant, reason)


if __name__ == "__main__":
    unittest.main()
