"""The module as a user has it. It tests whichever `hone` this Python imports."""

import contextlib
import gc
import io
import multiprocessing
import os
import pty
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import tracemalloc
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx

import hone

SOURCE = Path(__file__).resolve().parents[3]
DEMO = SOURCE / "suite/workloads/demo.onnx"
GEMM = "gemm m=8 n=8 k=8"
AWKWARD = "é'; $(touch hit) ?mode=rw#%41 --"

WEIGHTS = np.random.default_rng(1).standard_normal((16, 8)).astype(np.float32)


def random(*shape):
    return np.random.default_rng(shape).standard_normal(shape).astype(np.float32)


def write_model(path, signature, nodes, **constants):
    text = f'<ir_version: 8, opset_import: ["": 17]> g {signature} {{ {nodes} }}'
    model = onnx.parser.parse_model(text)
    model.graph.initializer.extend(onnx.numpy_helper.from_array(v, k) for k, v in constants.items())
    onnx.save(model, path)
    return path


class Foreign:
    """An array of another library, which only DLPack reaches."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)


class InFolder(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(folder.name)
        write_model(
            "dense.onnx",
            "(float[rows,16] x) => (float[rows,8] y, float[rows,16] negated)",
            "product = MatMul(x, w) y = Relu(product) negated = Neg(x)",
            w=WEIGHTS,
        )

    def check(self, network, rows=4):
        x = random(rows, 16)
        outputs = network.run({"x": x})
        self.assertEqual(list(outputs), ["y", "negated"])
        np.testing.assert_allclose(outputs["y"], np.maximum(x @ WEIGHTS, 0), atol=1e-4)
        np.testing.assert_array_equal(outputs["negated"], -x)

    def refuses(self, pattern, call, *arguments, kind=hone.BadInputError, **options):
        with self.assertRaisesRegex(kind, pattern):
            call(*arguments, **options)

    def in_child(self, call):
        child = multiprocessing.get_context("fork").Process(target=call)
        child.start()
        self.addCleanup(child.kill)
        child.join(300)
        self.assertEqual(child.exitcode, 0)

    def python(self, script, **options):
        process = subprocess.Popen([sys.executable, "-B", "-c", script], **options)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process


class Networks(InFolder):
    def test_symbolic_sizes_come_from_the_inputs(self):
        network = hone.Network("dense.onnx", max_sizes=2)
        for rows in [1, 5, 1, 9, 300, 5]:
            self.check(network, rows)

    def test_a_packages_code_runs_only_if_it_is_allowed(self):
        Path("twice.c").write_text("void twice(float* x, float* y) { *y = 2 * *x; }")
        Path("twice.toml").write_text(
            'source = "twice.c"\n[inputs]\nx = [1]\n[outputs]\ny = [1]\n[launch]\n[check]\nconfig = {}'
        )
        hone.pack("twice.toml", "twice.hone")
        inputs = {"x": np.array([4], np.float32)}
        with self.assertRaisesRegex(hone.BadInputError, "allow_code"):
            hone.Network("twice.hone").run(inputs)
        self.assertEqual(hone.Network("twice.hone", allow_code=True).run(inputs)["y"], [8])

    def test_only_the_latest_sizes_stay_prepared(self):
        network = hone.Network("dense.onnx", max_sizes=2)
        one, two = network.prepare({"rows": 1}), network.prepare({"rows": 2})
        self.assertEqual(two.outputs[0], hone.Port("y", (2, 8), np.dtype(np.float32)))
        self.check(network, 1)
        self.check(network, 3)
        self.assertIs(network.prepare({"rows": 1}), one)
        self.assertIsNot(network.prepare({"rows": 2}), two)

    def test_the_inputs_pick_a_size_of_a_package(self):
        packed = hone.pack("dense.onnx", AWKWARD, dims={"rows": [2, 4]}, progress=False)
        self.assertEqual(packed["out"], AWKWARD)
        network = hone.Network(AWKWARD)
        self.check(network, 4)
        self.check(network, 2)
        self.refuses("takes inputs of .*4x16.* not .3x16", self.check, network, 3)
        self.refuses("hone.pack", hone.Network, AWKWARD, math="f16")

    def test_every_type_and_a_scalar_pass_through(self):
        types = "float float16 uint8 int8 int32 int64 bool".split()
        for name in types:
            write_model(f"{name}.onnx", f"({name}[2,3] x) => ({name}[3,2] y)", "y = Transpose(x)")
            x = np.arange(6).reshape(2, 3).astype("float32" if name == "float" else name)
            y = hone.Network(f"{name}.onnx").run({"x": x})["y"]
            self.assertEqual((y.dtype, y.tolist()), (x.dtype, x.T.tolist()))
        write_model("scalar.onnx", "(float x) => (float y)", "y = Neg(x)")
        self.assertEqual(hone.Network("scalar.onnx").run({"x": np.float32(2)})["y"].tolist(), -2)

    def test_any_array_in_host_memory_will_do(self):
        network, x = hone.Network("dense.onnx"), random(4, 16)
        odd = np.frombuffer(b"-" + x.tobytes(), np.float32, offset=1).reshape(x.shape)
        constant = np.frombuffer(x.tobytes(), np.float32).reshape(x.shape)
        for given in [np.asfortranarray(x), x.repeat(2, 0)[::2], odd, constant, Foreign(x)]:
            np.testing.assert_array_equal(network.run({"x": given})["negated"], -x)

    def test_nothing_is_copied_on_the_cpu(self):
        x, y, negated = random(4096, 16), random(4096, 8), random(4096, 16)
        network = hone.Network("dense.onnx", dims={"rows": 4096})
        for wrap in [np.asarray, Foreign]:
            negated[:] = 0
            tracemalloc.start()
            network.run({"x": wrap(x)}, out={"y": wrap(y), "negated": wrap(negated)})
            _, peak = tracemalloc.get_traced_memory()
            tracemalloc.stop()
            self.assertLess(peak, y.nbytes / 4)
            np.testing.assert_array_equal(negated, -x)
            # So libhone has the arrays' own addresses.
            self.refuses("overlaps", network.run, {"x": wrap(x)}, out={"negated": wrap(x)})

    def test_wrong_arrays_are_refused(self):
        network, x = hone.Network("dense.onnx"), random(4, 16)
        for pattern, inputs, out in [
            ("'x' is float32 .* given as float64", {"x": x.astype(float)}, None),
            ("'x' is float32 .* given as >f4", {"x": x.astype(">f4")}, None),
            ("is given as \\[4x15\\]", {"x": random(4, 15)}, None),
            ("'x' is a list", {"x": [1.0]}, None),
            ("'x' can't be read", {"x": Foreign(np.array(["text"]))}, None),
            ("dict of 'x', but got 'z'", {"z": x}, None),
            ("dict of 'x', but got 'x', 'z'", {"x": x, "z": x}, None),
            ("dict of 'x', but got ndarray", x, None),
            ("some of 'y', 'negated'", {"x": x}, {"z": x}),
            ("'y' is float32 of shape \\(4, 8\\)", {"x": x}, {"y": random(4, 7)}),
            ("C-contiguous", {"x": x}, {"y": random(8, 4).T}),
            ("writable", {"x": x}, {"y": np.broadcast_to(random(4, 8), (4, 8))}),
        ]:
            self.refuses(pattern, network.run, inputs, out)
        self.check(network)

    def test_wrong_files_and_options_are_refused(self):
        write_model("odd.onnx", "(float[2,2] x) => (float y)", "y = Det(x)")
        Path("damaged.hone").write_text("text")
        self.refuses("Det", hone.Network, "odd.onnx")
        self.refuses("damaged.hone", hone.Network, "damaged.hone")
        self.refuses("missing.*onnx", hone.Network, "missing\udcff.onnx")
        for pattern, options in [
            ("missing.db", {"db": "missing.db"}),
            ("'cuda', not one of cpu, opencl, gles", {"backend": "cuda"}),
            ("no dimension named 'columns'", {"dims": {"columns": 1}}),
            ("math must be f32 or f16", {"math": "i8"}),
            ("threads can't be 'two'", {"threads": "two"}),
            ("threads", {"threads": -1}),
            ("max_sizes", {"max_sizes": 0}),
        ]:
            self.refuses(pattern, hone.Network, "dense.onnx", **options)
        self.refuses("'thread' is not an option", hone.Network, DEMO, thread=1, kind=TypeError)
        self.refuses("99", hone.Network, DEMO, "opencl", device=99, kind=hone.UnavailableError)

    def test_half_math_reaches_the_steps(self):
        steps = hone.Network("dense.onnx", math="f16").prepare({"rows": 4}).steps
        self.assertTrue(any("math=f16" in step.problem for step in steps), steps)


class ThreadsAndForks(InFolder):
    def test_a_tuned_network_runs_from_two_threads_and_a_forked_child(self):
        device = {"backend": "cpu", "threads": 2, "db": "tuned.db"}
        hone.tune(DEMO, layout="nhwc", trials=1, progress=False, **device)
        network = hone.Network(DEMO, **device)
        self.assertIn("exact", {step.source for step in network.prepare().steps})
        images, wanted = [random(1, 3, 96, 96) * scale for scale in (1, 5)], []
        for image in images:
            np.save("x.npy", image)
            hone.command("run", DEMO, out="y.npy", **{"in": "x.npy"})
            wanted.append(np.load("y.npy"))

        def run(which):
            for _ in range(50):
                got = network.run({"image": images[which]})["classes"]
                np.testing.assert_allclose(got, wanted[which], atol=1e-3 * abs(wanted[which]).max())

        def run_both():
            with ThreadPoolExecutor(2) as pool:
                list(pool.map(run, [0, 1]))

        run_both()
        self.in_child(run_both)

    def test_a_fork_may_come_while_other_threads_prepare_and_run(self):
        network, stop = hone.Network("dense.onnx", threads=2, max_sizes=2), threading.Event()

        def work(sizes):
            while not stop.is_set():
                for rows in sizes:
                    self.check(network, rows)

        with ThreadPoolExecutor(2) as pool:
            workers = [pool.submit(work, sizes) for sizes in [(1, 2, 3), (4, 5)]]
            try:
                for rows in range(1, 11):
                    self.in_child(lambda rows=rows: self.check(network, rows))
            finally:
                stop.set()
        for worker in workers:
            worker.result()

    def test_a_run_releases_the_gil(self):
        network, inputs = hone.Network(DEMO, threads=1), {"image": random(1, 3, 96, 96)}
        network.run(inputs)
        self.addCleanup(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(1000)  # Now only a thread that gives the GIL up loses it.
        gate, seen = threading.Lock(), []
        gate.acquire()
        other = threading.Thread(target=lambda: seen.append(gate.acquire()))
        other.start()
        gate.release()
        for _ in range(10000):
            if not seen:
                network.run(inputs)
        self.assertEqual(seen, [True])
        other.join()

    def test_python_ends_cleanly_while_a_daemon_thread_runs(self):
        script = f"""if True:
            import threading, hone, numpy
            network, has_run = hone.Network({str(DEMO)!r}), threading.Event()
            def work():
                while True:
                    network.run({{"image": numpy.zeros((1, 3, 96, 96), "f")}})
                    has_run.set()
            threading.Thread(target=work, daemon=True).start()
            has_run.wait()"""
        process = self.python(script, stderr=subprocess.PIPE)
        self.assertEqual((process.communicate()[1], process.returncode), (b"", 0))

    def test_threads_share_a_gpu_and_a_forked_child_is_refused(self):
        for backend in ["opencl", "gles"]:
            with self.subTest(backend), ThreadPoolExecutor(2) as pool:
                network = pool.submit(hone.Network, "dense.onnx", backend).result()
                list(pool.map(self.check, [network] * 20))
                self.check(network)
                self.in_child(
                    lambda network=network: self.refuses(
                        "fork", self.check, network, kind=hone.UnavailableError
                    )
                )

    def test_a_gles_thread_ends_with_its_operator(self):
        before = set(threading.enumerate())
        add, x = hone.Operator("add input=4x16", backend="gles"), random(4, 16)
        np.testing.assert_array_equal(add.run(x, x), 2 * x)
        (thread,) = set(threading.enumerate()) - before
        del add
        gc.collect()
        thread.join(300)
        self.assertFalse(thread.is_alive())


class Operators(InFolder):
    def test_arrays_are_in_logical_order_in_either_layout(self):
        x, weights, bias = random(1, 3, 4, 5), random(2, 3, 1, 1), random(2)
        wanted = np.einsum("nchw,oc->nohw", x, weights[:, :, 0, 0]) + bias[:, None, None]
        for layout in ["nchw", "nhwc"]:
            conv = hone.Operator("conv input=1x3x4x5 out=2 kernel=1", weights, bias, layout=layout)
            y = conv.run(Foreign(x))
            np.testing.assert_allclose(y, wanted, atol=1e-5)
            self.assertEqual(y.flags.c_contiguous, layout == "nchw")

    def test_it_gets_the_tuned_config_or_the_given_one(self):
        report = hone.tune(GEMM, db="a.db", backend=["cpu"], trials=2, progress=False)
        step = hone.Operator(GEMM, random(8, 8), db=["a.db"]).step
        self.assertEqual((step.source, step.config), ("exact", report["problems"][0]["config"]))
        self.assertEqual(hone.Operator(GEMM, random(8, 8), config=step.config).step.source, "given")

    def test_wrong_operands_are_refused(self):
        self.refuses("the attribute k is missing", hone.Operator, "gemm m=8 n=8")
        self.refuses("weights", hone.Operator, GEMM)
        self.refuses("'weights' is float32 of shape", hone.Operator, GEMM, random(4, 16))
        self.refuses("takes no weights", hone.Operator, "add input=8", random(8))
        gemm = hone.Operator(GEMM, random(8, 8))
        self.refuses("takes 1 inputs, but got 0", gemm.run)
        self.refuses("'input 0' is float32 of shape", gemm.run, random(4, 16))


class Commands(InFolder):
    def test_rows_are_dicts_and_reading_changes_nothing(self):
        log = io.StringIO()
        with contextlib.redirect_stderr(log):
            hone.tune(GEMM, db=AWKWARD, backend="cpu", trials=2)
        self.assertIn(GEMM, log.getvalue())
        before = Path(AWKWARD).read_bytes()
        self.assertEqual([row["problem"] for row in hone.rows(AWKWARD)], [GEMM])
        counted = hone.rows(AWKWARD, "SELECT count(*) n FROM trial_list WHERE problem = ?", [GEMM])
        self.assertEqual(counted, [{"n": 2}])
        self.refuses("readonly", hone.rows, AWKWARD, "DELETE FROM trials")
        self.refuses("no such table", hone.rows, AWKWARD, "absent")
        self.refuses("missing.db", hone.rows, "missing.db")
        self.assertEqual(Path(AWKWARD).read_bytes(), before)
        self.assertEqual(set(os.listdir()), {"dense.onnx", AWKWARD})

    def test_a_failure_has_the_commands_message(self):
        quiet = {"db": "a.db", "progress": False}
        self.refuses("^gemm: the attribute k is missing$", hone.tune, "gemm m=8 n=8", **quiet)
        self.refuses("--colour", hone.tune, GEMM, colour="red", **quiet)
        self.refuses("budget is empty", hone.tune, GEMM, budget="", **quiet)
        self.refuses("--help", hone.tune, "--help", **quiet)
        self.refuses(
            "99", hone.tune, GEMM, backend="opencl", device=99, kind=hone.UnavailableError, **quiet
        )

    def test_tuning_shows_a_bar_and_an_interrupt_keeps_its_trials(self):
        script = """if True:
            import signal, hone
            signal.signal(signal.SIGINT, signal.default_int_handler)
            try:
                hone.tune("resnet50", db="a.db", backend="cpu")
            except KeyboardInterrupt:
                raise SystemExit(len(hone.rows("a.db", "trial_list")) and 42)"""
        for send in [os.killpg, os.kill]:  # As a terminal does, and to Python alone.
            screen, terminal = pty.openpty()
            self.addCleanup(os.close, screen)
            process = self.python(script, stderr=terminal, start_new_session=True)
            os.close(terminal)
            shown = b""
            while not re.search(rb"\[[# ]{20}\] cpu \d+/\d+.* after [1-9]", shown):
                shown += os.read(screen, 1000)
            send(process.pid, signal.SIGINT)
            with contextlib.suppress(OSError):  # When the terminal closes.
                while True:
                    shown += os.read(screen, 1000)
            self.assertEqual(process.wait(), 42, shown)
            self.assertIn(b"the same command resumes", shown)
            self.assertRaises(ProcessLookupError, os.killpg, process.pid, 0)
            os.remove("a.db")

    def test_the_module_runs_the_command(self):
        shown = subprocess.check_output(
            [sys.executable, "-B", "-m", "hone", "--version"], text=True
        )
        self.assertEqual(shown, f"hone {hone.__version__}\n")


class Package(InFolder):
    def test_the_stubs_name_what_the_extension_has(self):
        def names(namespace):
            return {name for name in vars(namespace) if not name.startswith(("_", "@"))}

        stubs = {}
        text = Path(hone.__file__).with_name("_core.pyi").read_text()
        exec("from __future__ import annotations\n" + text, stubs)
        for name in names(hone._core):
            declared = names(stubs[name]) | set(getattr(stubs[name], "__annotations__", ()))
            if isinstance(stubs[name], type):
                self.assertEqual(declared, names(getattr(hone._core, name)), name)
        self.assertTrue(Path(hone.__file__).with_name("py.typed").exists())

    def test_the_snippets_of_the_page_run(self):
        page = re.split(r"\n## [^\n]*ONNX Runtime", (SOURCE / "docs/python.md").read_text())[0]
        snippets = re.findall(r"```python\n(.*?)```", page, re.S)
        self.assertGreater(len(snippets), 5)
        shutil.copy(DEMO, "model.onnx")
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            exec("\n".join(snippets), {})


if __name__ == "__main__":
    unittest.main()
