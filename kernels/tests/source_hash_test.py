"""Edits a copy of the kernels, and sees which variants' source hashes change."""

import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).parents[2]
CODE = "\nint added = 1;\n"


class SourceHash(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.copy = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        shutil.copytree(ROOT / "kernels", cls.copy / "kernels")
        cls.before = cls.hashes()

    @classmethod
    def hashes(cls, options="-O2 -DNDEBUG"):
        output = cls.copy / "catalog.cpp"
        settings = {
            "ROOT": cls.copy,
            "OUTPUT": output,
            "KINDS": "cpu,gpu",
            "BUILD_OPTIONS": options,
        }
        script = ROOT / "cmake/generate_catalog.cmake"
        subprocess.run(
            ["cmake", *(f"-D{k}={v}" for k, v in settings.items()), "-P", script], check=True
        )
        found = re.findall(r'"(\w+)", Backend::(\w+), "(\w+)", "(\w+)"', output.read_text())
        return {f"{backend}/{folder}/{name}": digest for folder, backend, name, digest in found}

    def changed(self, pattern="", edit=lambda text: text + CODE, **options):
        originals = {path: path.read_text() for path in self.copy.glob(pattern)} if pattern else {}
        self.assertTrue(originals or not pattern, pattern)
        for path, text in originals.items():
            path.write_text(edit(text))
        after = self.hashes(**options)
        for path, text in originals.items():
            path.write_text(text)
        return {name for name, digest in self.before.items() if after[name] != digest}

    def all_of(self, *backends):
        names = {name for name in self.before if name.startswith(backends)}
        self.assertGreater(len(names), 10)
        return names

    def test_comments_and_spacing_change_none(self):
        def respace(text):
            text = re.sub(
                r"(?m)^( +return [^\"\\\n]*?), ([^\"\\\n]*;)$", r"\1,\n\t\2 // Why.", text
            )
            return '/* A\n note. */\n// See "kernels/ops/conv/winograd.cl".\n\n' + text + "\n\n"

        self.assertEqual(self.changed("kernels/**/*.[ch][pl]*", respace), set())

    def test_code_that_no_kernel_runs_changes_none(self):
        for pattern in "core/*", "backends/cpu/topology.*", "backends/*/estimate.*":
            self.assertEqual(self.changed("kernels/" + pattern), set(), pattern)

    def test_a_backend_changes_all_its_variants_and_no_other(self):
        for path, backends in {
            "cpu/thread_pool.cpp": ["cpu"],
            "cpu/memory.hpp": ["cpu"],
            "opencl/device.cpp": ["opencl"],
            "opencl/prelude.cl": ["opencl"],
            "gles/device.cpp": ["gles"],
            "gles/prelude.glsl": ["gles"],
            "gpu/plan.cpp": ["opencl", "gles"],
        }.items():
            self.assertEqual(self.changed("kernels/backends/" + path), self.all_of(*backends), path)

    def test_an_engine_or_a_program_changes_just_its_users(self):
        self.assertEqual(
            self.changed("kernels/engines/product/cpu/simd/winograd_transforms.cpp"),
            {"cpu/conv/winograd", "cpu/deconv/winograd"},
        )
        self.assertEqual(
            self.changed("kernels/ops/conv/winograd.cl", lambda text: text + '"// " + 1'),
            {"opencl/conv/winograd", "gles/conv/winograd"},
        )

    def test_only_a_slow_build_changes_any(self):
        self.assertEqual(self.changed(options="-O0 -Wall -O3 -g -fstack-protector-strong"), set())
        self.assertEqual(self.changed(options="-O1 -fsanitize=address"), self.all_of("cpu"))
        self.assertEqual(self.changed(options="-g"), self.all_of("cpu"))


if __name__ == "__main__":
    unittest.main()
