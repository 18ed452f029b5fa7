"""wheel_test.py WHEEL [TEST...]: installs into fresh environments outside the checkout.

The install from git takes the checkout's HEAD, and compiles all of it.
"""

import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[3]
OF_THE_SYSTEM = re.compile(r"lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so")


class Installing(unittest.TestCase):
    wheel = None

    def output_of(self, *command):
        environment = {k: v for k, v in os.environ.items() if k != "PYTHONPATH"}
        return subprocess.check_output(command, cwd=self.folder, env=environment, text=True)

    def check(self, requirement):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name).resolve()
        self.output_of(sys.executable, "-m", "venv", "a venv")
        python, command = (self.folder / "a venv/bin" / name for name in ["python", "hone"])
        self.output_of(python, "-m", "pip", "install", requirement)
        package = Path(self.output_of(python, "-c", "import hone; print(*hone.__path__)").strip())
        self.assertIn(self.folder, package.parents)
        self.assertIn("cpu", self.output_of(command, "devices"))

        for file in [package / "bin/hone", *package.rglob("*.so*")]:
            self.assertNotRegex(file.name, "OpenCL|EGL|GLES")
            needs = re.findall(r"(\S+) => (.+?)(?: \(0x|$)", self.output_of("ldd", file), re.M)
            for name, path in needs:
                if not OF_THE_SYSTEM.match(name):
                    self.assertEqual(
                        Path(path).resolve().parent, package / "lib", f"{file}: {name}"
                    )

        index = (package / "licences/index.txt").read_text()
        notices = dict(re.findall(r"^(\S+): (\S+\.txt)", index, re.M))
        carried = [re.sub(r"-\w{8}\.so", ".so", file.name) for file in (package / "lib").iterdir()]
        for name in ["hwy", "nanobind", *carried]:
            if not name.startswith("libhone"):
                self.assertRegex(
                    (package / "licences" / notices[name]).read_text(), "(?i)copyright"
                )
        self.assertEqual(len(notices), len(index.splitlines()), index)

        self.output_of(python, "-m", "pip", "install", "--no-compile", "onnx==1.24.0", "pandas")
        self.output_of(python, "-B", Path(__file__).resolve().with_name("module_test.py"))

    def test_a_wheel(self):
        self.check(self.wheel)

    def test_a_git_url(self):
        self.check(f"git+{SOURCE.as_uri()}")


if __name__ == "__main__":
    Installing.wheel = Path(sys.argv.pop(1)).resolve()
    unittest.main()
