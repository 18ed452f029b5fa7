"""The provider in PyPI's ONNX Runtime. Outputs are compared with those of ONNX Runtime alone, and
what hone did is read from the session's log."""

import contextlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper

SOURCE = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("HONE_BUILD", SOURCE / "build"))
PROVIDER = BUILD / "lib/libhone-provider.so"
DEMO = SOURCE / "suite/workloads/demo.onnx"
RANDOM = np.random.default_rng(0)


def drawn(*shape):
    return RANDOM.normal(size=shape).astype(np.float32)


WEIGHTS = {"w": drawn(32, 32, 3, 3) / 17, "v": drawn(32, 32, 3, 3) / 17, "m": drawn(64, 64) / 8}
CONV = "Conv <pads = [1, 1, 1, 1]>"
LACKING = "MaxPool <kernel_shape = [1, 1]>"  # hone lacks it where its indices are read.


def model_of(text, **constants):
    model = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": 18]> model {text}')
    for name, array in (WEIGHTS | constants).items():
        if re.search(rf"\b{name}\b", text):
            model.graph.initializer.append(numpy_helper.from_array(np.asarray(array), name))
    return model.SerializeToString()


def convs(shape):
    return model_of(f"""(float[{shape}] x) => (float[{shape}] y) {{
        a = {CONV}(x, w)  b = Relu(a)  y = {CONV}(b, v) }}""")


def setUpModule():
    onnxruntime.register_execution_provider_library("hone", str(PROVIDER))


class Sessions(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.log = ""

    @contextlib.contextmanager
    def logging(self):
        with tempfile.TemporaryFile("w+") as file:
            saved = os.dup(2)
            os.dup2(file.fileno(), 2)
            try:
                yield
            finally:
                os.dup2(saved, 2)
                os.close(saved)
                file.seek(0)
                self.log += file.read()

    def told(self, pattern):
        return re.findall(rf"hone:0 provider\] {pattern}", self.log)

    def open(self, model, **settings):
        settings = {"small_parts": 1} | settings
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        self.alone = onnxruntime.InferenceSession(model, options)
        options.log_severity_level = 1
        devices = [each for each in onnxruntime.get_ep_devices() if each.ep_name == "hone"]
        options.add_provider_for_devices(devices, {k: str(v) for k, v in settings.items()})
        self.log = ""
        with self.logging():
            self.session = onnxruntime.InferenceSession(model, options, enable_fallback=False)

    def assert_close(self, outputs, expected, tolerance=1e-4):
        for found, right in zip(outputs, expected, strict=True):
            self.assertEqual((found.shape, found.dtype), (right.shape, right.dtype))
            if right.dtype == np.float32 and right.size > 0:
                self.assertLessEqual(np.abs(found - right).max(), tolerance * np.abs(right).max())
            else:
                np.testing.assert_array_equal(found, right)

    def match(self, **feeds):
        with self.logging():
            outputs = self.session.run(None, feeds)
        self.assert_close(outputs, self.alone.run(None, feeds))
        return outputs

    def assert_parts(self, *node_counts):
        self.assertEqual(tuple(map(int, self.told(r"takes (\d+) of"))), node_counts, self.log)
        self.assertEqual(self.told("ONNX Runtime runs.*"), [])

    def call(self, *words, **environment):
        done = subprocess.run(
            words, cwd=self.folder, env=os.environ | environment, text=True, capture_output=True
        )
        self.assertEqual(done.returncode, 0, done.stderr)
        self.log = done.stderr
        return done.stdout


class Parts(Sessions):
    def test_a_whole_model_runs_on_each_backend(self):
        for backend in ["cpu", "opencl"]:
            self.open(convs("1, 32, 48, 48"), backend=backend, small_parts=int(backend != "cpu"))
            self.assertEqual(len(self.told("prepared")), 1)
            self.match(x=drawn(1, 32, 48, 48))
            self.assert_parts(3)

    def test_a_path_round_a_lacking_node_makes_two_parts(self):
        self.open(
            model_of(f"""(float[n, 32, h, 24] x) => (y, int64[n, 32, h, 24] i) {{
                a = {CONV}(x, w)  b, i = {LACKING}(a)  c = {CONV}(b, v)  y = Add(c, a) }}""")
        )
        for batch, height in [(1, 24), (2, 5)]:
            self.match(x=drawn(batch, 32, height, 24))
        self.assert_parts(1, 2)
        self.assertEqual(self.told("leaves (.*)"), ["1 MaxPool: it gives indices too"])

    def test_a_shape_that_one_part_computes_is_a_constant_in_the_next(self):
        text = f"""(float[1, 32, h, k] x) => (y, i) {{
            s = Shape(x)  a = {CONV}(x, w)  f = Reshape(a, flat)  b, i = {LACKING}(f)
            r = Reshape(b, s)  y = {CONV}(r, v) }}"""
        self.open(model_of(text, flat=[1, 32, 1, -1]))
        for height, width in [(4, 6), (6, 4)]:  # The second part's inputs have the same shapes.
            self.match(x=drawn(1, 32, height, width))
        self.assert_parts(3, 2)

    def test_dequantised_weights_go_with_their_reader(self):
        text = f"""(float[1, 32, 24, 24] x) => (y, i) {{
            d = DequantizeLinear(q, scale)  a = {CONV}(x, w)  b, i = {LACKING}(a)  y = {CONV}(b, d) }}"""
        bytes_ = RANDOM.integers(-99, 99, (32, 32, 3, 3), np.int8)
        self.open(model_of(text, q=bytes_, scale=np.float32(0.01)))
        self.match(x=drawn(1, 32, 24, 24))
        self.assert_parts(1, 2)

    def test_what_follows_suppression_is_left_even_when_no_box_is_kept(self):
        text = f"""(float[1, 32, 16, 16] x, float[1, 16, 4] boxes, float[1] least) => (kept, y) {{
            a = {CONV}(x, w)  scores = Reshape(a, rows)
            kept = NonMaxSuppression(boxes, scores, most, overlap, least)
            f = Cast <to = 1>(kept)  y = MatMul(f, wide) }}"""
        constants = {"rows": [1, -1, 16], "most": [2], "overlap": np.float32([0.5])}
        self.open(model_of(text, wide=drawn(3, 64), **constants))
        feeds = {"x": drawn(1, 32, 16, 16), "boxes": drawn(1, 16, 4)}
        self.assertGreater(len(self.match(least=np.float32([3]), **feeds)[0]), 0)
        self.assertEqual(len(self.match(least=np.float32([99]), **feeds)[0]), 0)
        self.assert_parts(2)

    def test_the_bodies_of_control_flow_are_taken(self):
        image = "float[1, 32, 16, 16]"
        self.open(
            model_of(f"""({image} x, bool flag, int64 count) => (y) {{
                a = {CONV}(x, w)
                b = If(flag) <then_branch = yes() => ({image} t) {{ t = {CONV}(a, v) }},
                              else_branch = no() => ({image} e) {{ e = Neg(a) }}>
                y = Loop(count, , b) <body = turn(int64 i, bool go, {image} c) => (bool on, {image} d) {{
                    on = Identity(go)  p = {CONV}(c, w)  d = Add(p, a) }}> }}""")
        )
        for flag, count in [(True, 3), (False, 0)]:
            self.match(x=drawn(1, 32, 16, 16), flag=np.array(flag), count=np.array(count))
        self.assertCountEqual(self.told(r"takes .* up to '(\w+)'"), ["a", "t", "e", "on"])

    def test_little_work_is_left_unless_asked_for(self):
        for text, shape in [("y = MatMul(x, m)", (1, 64)), ("y = Relu(x)", (2048, 1024))]:
            model = model_of(f"(float{list(shape)} x) => (y) {{ {text} }}")
            for settings, parts in [({"small_parts": 0}, ()), ({}, (1,))]:
                self.open(model, **settings)
                self.match(x=drawn(*shape))
                self.assert_parts(*parts)

    def test_wide_numbers_keep_their_bits(self):
        text = """(int64[4] i, double[4] d, string[1] s) => (a, b, c, e, t) {
            a = Neg(i)  b = Mul(i, i)  c = Add(i, large)  e = Sqrt(d)  t = Identity(s) }"""
        self.open(model_of(text, large=1 << 40))
        for largest in [100_000, 1 << 31]:
            self.match(i=np.array([1, -2, 3, largest]), d=RANDOM.random(4), s=np.array(["é"]))
        self.assert_parts(1)

    def test_weights_that_a_call_may_replace_stay_inputs(self):
        self.open(model_of("(float[512, 64] x, float[64, 64] m) => (y) { y = MatMul(x, m) }"))
        self.match(x=drawn(512, 64))
        self.match(x=drawn(512, 64), m=drawn(64, 64))
        self.assert_parts(1)

    def test_external_weights_are_found(self):
        path = self.folder / "a.onnx"
        model = onnx.load_from_string(convs("1, 32, 16, 16"))
        onnx.save(model, path, save_as_external_data=True)
        self.open(path)
        self.match(x=drawn(1, 32, 16, 16))
        self.assert_parts(3)


class Sizes(Sessions):
    def heights_prepared(self):
        return [int(each) for each in self.told(r"prepared \[1x32x(\d+)x")]

    def test_a_full_cache_takes_only_a_size_that_is_used_more(self):
        self.open(convs("1, 32, h, 8"), sizes=2)
        for height in [1, 2, 3, 4] * 40:
            self.match(x=drawn(1, 32, height, 8))
        self.assertEqual(self.heights_prepared(), [1, 2])
        for height in [1, 5, 5] * 80:
            self.match(x=drawn(1, 32, height, 8))
        self.assertEqual(self.heights_prepared(), [1, 2, 5])

    def test_a_size_that_hone_refuses_runs_and_takes_no_place(self):
        self.open(convs("n, 32, 16, 16"), sizes=1)
        for batch in [0, 0, 1]:
            self.match(x=drawn(batch, 32, 16, 16))
        self.assertEqual(self.told(r"ONNX Runtime runs \[(\d)"), ["0"])
        self.assertEqual(self.heights_prepared(), [16])

    def test_a_size_that_the_model_cannot_take_is_an_error_and_the_session_goes_on(self):
        self.open(
            model_of(
                "(float[n, k, 64] x, float[n, k, 64] z) => (y) { a = Add(x, z)  y = MatMul(a, m) }"
            )
        )
        with self.assertRaisesRegex(Exception, "hone: .*broadcast"):
            self.match(x=drawn(1, 3, 64), z=drawn(1, 5, 64))
        self.match(x=drawn(1, 3, 64), z=drawn(1, 3, 64))

    def test_threads_share_a_session(self):
        split = model_of(f"""(float[1, 32, h, 16] x) => (y, i) {{
            a = {CONV}(x, w)  b, i = {LACKING}(a)  y = {CONV}(b, v) }}""")
        for model in [convs("1, 32, h, 16"), split]:
            self.open(model, sizes=2)
            feeds = [{"x": drawn(1, 32, 4 + 4 * (i % 3), 16)} for i in range(12)]
            expected = [self.alone.run(None, each) for each in feeds]
            with self.logging(), ThreadPoolExecutor(6) as pool:
                found = list(pool.map(lambda each: self.session.run(None, each), feeds * 30))
            for outputs, right in zip(found, expected * 30, strict=True):
                self.assert_close(outputs, right)
            self.assertGreaterEqual(len(self.told("prepared")), 2)


class Options(Sessions):
    def test_a_bad_option_is_named(self):
        for settings, message in [
            ({"backend": "gles"}, "backend is cpu or opencl, not 'gles'"),
            ({"math": "i8"}, "math is f32 or f16, not 'i8'"),
            ({"threads": "two"}, "threads is a whole number from 0 to 1024, not 'two'"),
            ({"sizes": 0}, "sizes is a whole number from 1"),
            ({"database": "a.db"}, "'database' is not an option; they are backend, db"),
        ]:
            with self.assertRaisesRegex(Exception, message):
                self.open(DEMO, **settings)

    def test_a_missing_database_is_a_warning(self):
        self.open(DEMO, db=self.folder / "none.db")
        self.assertRegex(self.log, r"\[W:.*hone.*none\.db")
        self.match(image=drawn(1, 3, 96, 96))

    def test_a_model_gets_the_plan_that_was_tuned_for_its_file(self):
        # ONNX Runtime merges the two like convolutions before it offers the graph.
        path = self.folder / "twice.onnx"
        path.write_bytes(
            model_of(f"""(float[1, 32, 16, 16] x) => (float[1, 32, 16, 16] y) {{
                a = {CONV}(x, w)  b = {CONV}(x, w)  y = Mul(a, b) }}""")
        )
        for math in ["f32", "f16"]:
            words = ["--backend=cpu", "--threads=1", f"--math={math}", "--db=a.db", "--trials=2"]
            self.call(BUILD / "bin/hone", "tune", path, "--layout=nhwc", *words)
            self.open(path, db=self.folder / "a.db", threads=1, math=math)
            self.assertEqual(self.told(r"takes (\d+ of \d+)"), ["2 of 2"])
            self.assertRegex(self.told("prepared (.*)")[0], r"steps: \d+ exact; the first: .*plan")
            feeds = {"x": drawn(1, 32, 16, 16)}
            with self.logging():
                outputs = self.session.run(None, feeds)
            self.assert_close(outputs, self.alone.run(None, feeds), 1e-4 if math == "f32" else 2e-2)


class Apps(Sessions):
    def snippet(self, language):
        page = (SOURCE / "docs/python.md").read_text().split("\n## Inside ONNX Runtime\n")[1]
        return re.search(rf"```{language}\n(.*?)```", page, re.S)[1]

    def build(self, compiler, *words):
        library = next(Path(onnxruntime.__file__).parent.glob("capi/libonnxruntime.so.*"))
        (self.folder / "libonnxruntime.so.1").symlink_to(library)
        headers = f"-isystem{os.environ['HONE_ONNXRUNTIME_HEADERS']}"
        self.call(compiler, "-Wall", "-Werror", headers, *words, library, "-Wl,-rpath,$ORIGIN")
        return self.folder / "a.out"

    def assert_printed(self, text, model):
        self.assertEqual(len(self.told("prepared")), 1)
        right = onnxruntime.InferenceSession(model).run(
            None, {"image": np.ones((1, 3, 96, 96), np.float32)}
        )
        self.assert_close([np.array([text.split()], np.float32)], right)

    def test_from_c(self):
        model = self.folder / "a.onnx"
        text = """(float[n, 3, 96, 96] image) => (classes) {
            a = Conv(image, first)  axes = Constant <value_ints = [2, 3]>()
            classes = ReduceMax <keepdims = 0>(a, axes) }"""
        model.write_bytes(model_of(text, first=drawn(10, 3, 3, 3)))
        program = self.build("cc", Path(__file__).with_name("from_c.c"))
        self.assert_printed(self.call(program, PROVIDER, model), model)
        self.assertEqual(len(self.told("ONNX Runtime runs")), 1)

    def test_the_snippet_in_cpp(self):
        shutil.copy(DEMO, self.folder / "model.onnx")
        snippet = self.snippet("cpp").replace(
            "Ort::Env env;", "Ort::Env env(ORT_LOGGING_LEVEL_INFO);"
        )
        (self.folder / "a.cpp").write_text(f"""#include <onnxruntime_cxx_api.h>
            #include <cstdio>
            int main(int, char** words) {{
              const char* provider_path = words[1];
              {snippet}
              const int64_t shape[] = {{1, 3, 96, 96}};
              auto image = Ort::Value::CreateTensor<float>(Ort::AllocatorWithDefaultOptions(), shape, 4);
              std::fill_n(image.GetTensorMutableData<float>(), 3 * 96 * 96, 1);
              const char* names[] = {{"image", "classes"}};
              auto outputs = session.Run({{}}, names, &image, 1, names + 1, 1);
              for (int i = 0; i < 10; ++i) std::printf("%.9g ", outputs[0].GetTensorData<float>()[i]);
            }}""")
        self.assert_printed(self.call(self.build("c++", "-std=c++20", "a.cpp"), PROVIDER), DEMO)

    def test_the_snippet_in_python(self):
        shutil.copy(DEMO, self.folder / "model.onnx")
        before = "import onnxruntime; onnxruntime.set_default_logger_severity(1)\n"
        after = "print(*session.run(None, {'image': np.ones((1, 3, 96, 96), np.float32)})[0][0])"
        program = before + self.snippet("python") + after
        text = self.call(sys.executable, "-Bc", program, PYTHONPATH=str(BUILD / "python"))
        self.assert_printed(text, DEMO)


if __name__ == "__main__":
    unittest.main()
