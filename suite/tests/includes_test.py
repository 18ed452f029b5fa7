"""Includes point one way: between the five parts, and between the folders of kernels/."""

import re
import unittest

from terminal import SOURCE, Terminal

KERNELS = "include core geometry backends engines ops graph onnx custom verify tests".split()
USES = {
    "kernels": [],
    "results": ["kernels"],
    "tuner": ["kernels", "results"],
    "reports": ["kernels", "results"],
    "suite": ["kernels", "results", "tuner", "reports"],
}


def may_include(source, header):
    if "tests" in header and "tests" not in source:
        return False
    if source[0] != header[0]:
        return header[0] in USES[source[0]]
    if source[0] != "kernels" or "tests" in source:
        return True
    return KERNELS.index(header[1]) <= KERNELS.index(source[1])


def includes(root):
    """Each file of the parts with each of ours that it includes, as the words of their paths."""
    public = [root, root / "kernels/include", root / "tuner/runtime/include"]
    for path in sorted(path for part in USES for path in (root / part).rglob("*")):
        if path.suffix in [".c", ".cpp", ".h", ".hpp", ".in", ".cl", ".glsl"]:
            for name in re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', path.read_text(), re.M):
                found = [folder / name for folder in [path.parent, *public]]
                for header in [each.resolve() for each in found if each.is_file()][:1]:
                    yield path.relative_to(root).parts, header.relative_to(root).parts


def wrong_includes(root):
    pairs = includes(root.resolve())
    return [f"{'/'.join(a)} includes {'/'.join(b)}" for a, b in pairs if not may_include(a, b)]


class Includes(Terminal):
    def test_every_include_points_down(self):
        self.assertEqual(wrong_includes(SOURCE), [])
        self.assertEqual({source[0] for source, _ in includes(SOURCE)}, set(USES))

    def test_every_folder_of_kernels_has_its_place_in_the_order(self):
        folders = {path.name for path in (SOURCE / "kernels").iterdir() if path.is_dir()}
        self.assertLessEqual(folders, set(KERNELS))

    def test_an_include_that_points_up_is_found_however_it_is_spelt(self):
        for source, spelling, header in [
            ("kernels/engines/copy/a.cpp", '"kernels/ops/add/a.hpp"', "kernels/ops/add/a.hpp"),
            ("kernels/core/a.hpp", '"../geometry/a.hpp"', "kernels/geometry/a.hpp"),
            ("kernels/graph/a.cpp", "<hone/hone.hpp>", "tuner/runtime/include/hone/hone.hpp"),
            ("kernels/tests/a.cpp", '"results/a.hpp"', "results/a.hpp"),
            ("reports/a.cpp", '"tuner/a.hpp"', "tuner/a.hpp"),
            ("tuner/b.cpp", '"results/tests/a.hpp"', "results/tests/a.hpp"),
        ]:
            self.write(header, "")
            self.write(source, f"#include {spelling}\n")
            self.assertIn(f"{source} includes {header}", wrong_includes(self.folder))


if __name__ == "__main__":
    unittest.main()
