"""Files share a batch only where that can't change what they mean."""

import sys
import unittest

from terminal import SOURCE, Terminal

sys.path.append(str(SOURCE / "cmake"))
from unity import batches  # noqa: E402


def inside(namespace, code, header=""):
    include = f'#include "{header}"\n' if header else ""
    return f"{include}namespace {namespace} {{\n{code}\n}}\n"


def local(namespace, code):
    return inside(namespace, inside("", code))


class Batches(Terminal):
    def count(self, *texts):
        """Of the batches, each of which must compile."""
        self.made = getattr(self, "made", 0) + 1
        paths = [self.write(f"{self.made}-{i}.cpp", text) for i, text in enumerate(texts)]
        found = batches(paths, 1000)
        for batch in found:
            unit = self.write("unit.cpp", "".join(f'#include "{path}"\n' for path in batch))
            self.hone("-fsyntax-only", "-Wshadow", "-Werror", unit, program="g++")
        return len(found)

    def test_a_file_local_name_keeps_files_apart_only_in_one_namespace(self):
        for code in [
            "int space() { return 1; }",
            "template <class T = int> struct Blocking final { T size; };",
            "constexpr long kLimit = long{1} << 20;",
            "enum { kFirst, kSecond };",
            "const auto pick = [](int a) { return a < 2; };",
        ]:
            with self.subTest(code):
                self.assertEqual(self.count(local("a", code), local("a", code)), 2)
                self.assertEqual(self.count(local("a", code), local("b", code)), 1)

    def test_a_functions_handler_declares_nothing(self):
        codes = [f"void {name}() try {{}} catch (...) {{}}" for name in "fg"]
        self.assertEqual(self.count(*(inside("a", code) for code in codes)), 1)

    def test_no_file_gains_an_overload_or_a_namespace_from_another(self):
        self.assertEqual(self.count(local("a", "void f(int) {}"), local("a", "void f(long) {}")), 2)
        self.write(
            "both.hpp", "#pragma once\n" + inside("x", "void f();") + inside("y", "void f();")
        )
        users = [f"using namespace {name}; void {name}_user() {{ f(); }}" for name in "xy"]
        self.assertEqual(self.count(*(inside("a", code, "both.hpp") for code in users)), 2)

    def test_two_headers_may_give_one_name_to_two_types(self):
        self.write("one.hpp", inside("a", "struct Point {};"))
        self.write("two.hpp", inside("a", "using Point = int;"))
        self.assertEqual(self.count(inside("a", "", "one.hpp"), inside("a", "", "two.hpp")), 2)

    def test_a_missing_include_is_not_made_good_by_a_neighbour(self):
        self.write("f.hpp", inside("a", "void f();"))
        with self.assertRaisesRegex(AssertionError, "was not declared"):
            self.count(inside("a", "", "f.hpp"), inside("a", "void g() { f(); }"))


if __name__ == "__main__":
    unittest.main()
