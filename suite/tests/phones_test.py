"""What phones and boards do, played by a stand-in OpenCL library and by sysfs trees."""

import re
import unittest

from terminal import BUILD, GEMM, SOURCE, Terminal

CONV = "conv input=1x32x40x40 out=64 kernel=3 pad=1 layout=nhwc"  # Its groups are past 32.
OPENCL = "--backend=opencl"


class Drivers(Terminal):
    def setUp(self):
        super().setUp()
        library = BUILD / "tests/libfussy_opencl.so"
        self.environment |= {"HONE_OPENCL_LIBRARY": str(library), "ADRENO": "640"}

    def test_a_config_that_cant_be_built_or_launched_gives_way_to_the_next(self):
        (first,) = self.json("verify", CONV, OPENCL)
        for fuss, cause in [("limit", "limit of 32"), ("launch", "-5"), ("build", "too hard")]:
            with self.subTest(fuss):
                self.assertIn(cause, self.hone("verify", CONV, OPENCL, FUSS=fuss).stderr)
                words = ["bench", CONV, OPENCL, "--benchmark_min_time=1x"]
                self.assertIn("fallback: ", self.hone(*words, FUSS=fuss).stdout)
                self.hone(*words, "--config", first["config"], FUSS=fuss, status=1)

    def test_a_limit_that_nvidia_understates_refuses_nothing(self):
        (first,) = self.json("verify", CONV, OPENCL)
        (second,) = self.json("verify", CONV, OPENCL, FUSS="understate")
        self.assertEqual(second["config"], first["config"])

    def test_libhone_falls_back_too(self):
        self.hone("pack", SOURCE / "suite/workloads/demo.onnx", "-o", "demo.hone")
        for name, words in [("minimal", []), ("network", ["demo.hone"])]:
            program = BUILD / f"bin/hone-example-{name}"
            self.hone(*words, "--backend", "opencl", program=program, FUSS="launch")

    def test_adrenos_are_told_apart_even_as_they_were_once_stored(self):
        for model in ["630", "640"]:
            self.hone("tune", GEMM, "--db=a.db", OPENCL, "--trials=1", ADRENO=model)
        for is_old in [False, True]:
            if is_old:
                self.query("UPDATE models SET name = 'QUALCOMM Adreno(TM)'")
                self.query("UPDATE setups SET model = (SELECT min(id) FROM models)")
            self.assertEqual(self.json("db", "prune", "a.db", "--old-drivers")["choices"], 0)
            for model, source in [("630", "exact"), ("640", "exact"), ("650", "nearest")]:
                (row,) = self.json("explain", GEMM, "--db=a.db", OPENCL, ADRENO=model)
                self.assertEqual(row["device"], f"QUALCOMM Adreno(TM) {model}")
                self.assertEqual(row["source"], source)

    def test_a_library_that_is_not_there_is_named(self):
        result = self.hone("devices", OPENCL, HONE_OPENCL_LIBRARY="/no/libmali.so", status=5)
        self.assertIn("/no/libmali.so", result.stderr)

    def test_no_program_uses_a_word_that_opencl_c_reserves(self):
        reserved = r"\b(quad\d*|complex|imaginary|bool\d+|ulong long|(float|double)\d+x\d+)\b"
        programs = list((SOURCE / "kernels").rglob("*.cl"))
        self.assertGreater(len(programs), 20)
        for path in programs:
            code = re.sub("//.*", "", path.read_text())
            self.assertIsNone(re.search(reserved, code), path)


class Doctor(Terminal):
    def test_it_verifies_each_engine_on_each_backend_and_names_a_wrong_one(self):
        found = self.json("doctor")
        for backend in ["cpu", "opencl", "gles"]:
            for engine in ["product", "depthwise", "integer", "copy", "pointwise", "reduction"]:
                self.assertRegex(found[backend][engine], "^ok: ")
        planted = {"program": BUILD / "tests/planted_hone", "PLANT": "softmax wrong", "status": 4}
        text = self.hone("doctor", "--backend=cpu", **planted).stdout
        self.assertRegex(text, "reduction +wrong: softmax")

    def test_throttling_is_seen_however_the_system_shows_it(self):
        cpu = "devices/system/cpu/cpu4"
        for number, (fixed, name, calm, hot) in enumerate(
            [
                ({}, "bus/platform/devices/soc:firmware/get_throttled", "50000", "e0008"),
                (
                    {"class/hwmon/hwmon1/name": "rpi_volt"},
                    "class/hwmon/hwmon1/in0_lcrit_alarm",
                    0,
                    1,
                ),
                (
                    {f"{cpu}/cpufreq/scaling_max_freq": 2419200},
                    f"{cpu}/dcvsh_freq_limit",
                    2419200,
                    1804800,
                ),
                ({}, "class/kgsl/kgsl-3d0/thermal_pwrlevel", 0, 2),
                (
                    {"class/thermal/cooling_device3/type": "cpu-isolate4"},
                    "class/thermal/cooling_device3/cur_state",
                    0,
                    1,
                ),
            ]
        ):
            for value, start in [(calm, "no"), (hot, "yes")]:
                for path, text in (fixed | {name: value}).items():
                    self.write(f"{number}/{path}", f"{text}\n")
                found = self.json("doctor", "--backend=cpu", f"--sysfs={number}")
                self.assertRegex(found["system"]["throttled"], f"^{start}", name)


if __name__ == "__main__":
    unittest.main()
