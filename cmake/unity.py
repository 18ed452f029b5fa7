"""Groups C++ files into batches that mean the same when they are compiled as one unit.

Two files are kept apart if one would bring into the other's sight a name that the other uses: a
file-local name, a using directive, or a name from a header that the other doesn't include. So
files need not avoid each other's names, and one that lacks an #include of ours still fails.

unity.py FOLDER reads FOLDER/sources.txt, whose lines are a target, a file and its options,
and writes there the batches and batches.cmake, which gives them to the targets.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
INCLUDE_PATH = [ROOT, ROOT / "kernels/include", ROOT / "tuner/runtime/include"]
MOST_LINES = 4000  # In a batch for the compiler, so that there is work for several cores.

PROSE = re.compile(
    r"""//.*|/\*[\s\S]*?\*/|R"(\w*)\([\s\S]*?\)\1"|"(?:\\.|[^"\\\n])*"|(?<!\w)'(?:\\.|[^'\\])+'"""
)
DIRECTIVE = re.compile(r"^ *#(?:.*\\\n)*.*", re.M)
NOT_NAMES = {"alignas", "decltype", "explicit", "requires", "static_assert", "__attribute__"}
CLOSERS = {"(": ")", "[": "]", "{": "}", "<": ">"}
SIMD_FILE = "HWY_TARGET_INCLUDE"  # What Highway includes again for each instruction set.

Scope = tuple[str, ...]


class Name(NamedTuple):
    scope: Scope
    word: str
    origin: str = ""  # What makes it differ from its namesakes. Headers' functions overload.


def after_group(tokens: list[str], at: int) -> int:
    """The place after the bracket that closes the one at `at`."""
    opener, depth = tokens[at], 0
    for place in range(at, len(tokens)):
        depth += (tokens[place] == opener) - (tokens[place] == CLOSERS[opener])
        if depth == 0:
            return place + 1
    return len(tokens)


def statement_at(tokens: list[str], at: int) -> tuple[list[str], int]:
    """The words that a statement at namespace scope declares, and where it ends."""
    start, is_named, has_value = at, False, False
    words: list[str] = []
    while at + 1 < len(tokens) and tokens[at] != ";":
        token, following = tokens[at], tokens[at + 1]
        if token in CLOSERS and not (token == "<" and is_named):
            opened, at = at, after_group(tokens, at)
            if token == "{":
                if tokens[start] == "enum" and tokens[start + 1] != "class":
                    words += filter(str.isidentifier, tokens[opened:at])
                # A function ends at its body, which may follow its members' initialisers, or at
                # its last handler.
                if not has_value and tokens[at : at + 1] not in ([","], ["{"], ["catch"]):
                    return words, at
            continue
        if token == "=" and tokens[at - 1] in words:
            has_value = True
        elif token == "operator":
            is_named = True
        elif not is_named and token.isidentifier() and token not in NOT_NAMES:
            is_named = following in ("(", "=", "{", ";", "[", ":", "final")
            if is_named and (tokens[at - 1] not in ("::", "~") or tokens[start] == "using"):
                words.append(token)
        at += 1
    return words, at + 1


class File:
    """What one source or header declares and uses, without what it includes."""

    def __init__(self, path: Path) -> None:
        text = path.read_text()
        self.path, self.lines = path, text.count("\n")
        self.includes = [
            found.resolve()
            for name in re.findall(r'^ *#include ["<](.+?)[">]', text, re.M)
            for folder in [path.parent, *INCLUDE_PATH]
            if (found := folder / name).is_file()
        ]
        code = PROSE.sub(" ", text)
        self.is_simd = "<hwy/foreach_target.h>" in code
        # A macro that configures a header must come before any other file includes it.
        self.stands_alone = path.suffix != ".cpp" or bool(
            re.search(rf"^#(define|undef) (?!{SIMD_FILE})[\s\S]*^#include", code, re.M)
        )
        unqualified = re.findall(r"(?<![\w.])(?<!->)(?<!::)(\w+)(\(|::|<)?", code)
        self.words = {word for word, _ in unqualified}
        # These can't be variables, so a declaration elsewhere may be what they mean.
        self.looked_up = {word for word, mark in unqualified if mark or not word.islower()}
        self.scopes: set[Scope] = {()}
        self.directives: set[tuple[Scope, str]] = set()
        own = str(path) if path.suffix == ".cpp" else ""
        self.definitions: set[tuple[Scope, str]] = set()  # Two programs may each have their own.
        macros = re.findall(r"^#define (\w+)", code, re.M)
        self.names = {Name((), word, own) for word in macros if word != SIMD_FILE}
        self.names.update(self.declarations(re.findall(r"\w+|::|->|\S", DIRECTIVE.sub("", code))))

    def declarations(self, tokens: list[str]) -> Iterator[Name]:
        opened: list[Scope] = []  # An unnamed namespace is an empty one.
        at, end = 0, len(tokens)
        tokens += [";"] * 3
        while at < end:
            scope, token = sum(opened, ()), tokens[at]
            self.scopes.add(scope)
            stop = next(place for place in range(at, end + 1) if tokens[place] in "{;")
            head = tokens[at:stop]
            own = "" if self.path.suffix != ".cpp" else "unnamed" if () in opened else "named"
            if token == "}":
                opened, at = opened[:-1], at + 1
            elif tokens[stop] == "{" and ("namespace" in head or head == ["extern"]):
                opened.append(tuple(word for word in head[1:] if word != "::"))
                yield from (Name(scope + opened[-1][:i], word) for i, word in enumerate(opened[-1]))
                at = stop + 1
            elif head[:2] == ["using", "namespace"]:
                self.directives.add((scope, head[-1]))
                at = stop + 1
            elif token == "namespace" or (token == "using" and "=" not in head):
                word = head[1] if token == "namespace" else head[-1]
                # The linter must still see that one is unused.
                yield Name(scope, word, " ".join(head) if tokens.count(word) > 1 else "unnamed")
                at = stop + 1
            elif token.isupper() and tokens[at + 1] == "(":  # A macro, such as Boost.Test's.
                if token.endswith("SUITE_END"):
                    opened = opened[:-1]
                elif token.endswith("SUITE"):
                    yield Name(scope, tokens[at + 2])
                    opened.append((tokens[at + 2],))
                elif tokens[at + 2].isidentifier():
                    yield Name(scope, tokens[at + 2], own)
                at = after_group(tokens, at + 1)
            else:
                words, at = statement_at(tokens, at)
                if own == "named" and words:
                    self.definitions.add((scope, " ".join(head)))
                is_forward = token in ("class", "struct") and tokens[stop] == ";"
                for word in words:
                    may_repeat = word.islower() or is_forward
                    yield Name(scope, word, own or ("" if may_repeat else str(self.path)))

    @cache
    def sees(self, scope: Scope) -> bool:
        return any(mine[: len(scope)] == scope for mine in self.scopes) or any(
            scope[-1] == used for _, used in self.directives
        )


read = cache(File)


class Unit:
    """A source with our headers that it includes."""

    def __init__(self, path: Path) -> None:
        self.source = read(path)

    @cached_property
    def files(self) -> set[File]:
        found, pending = set(), [self.source]
        while pending:
            if (file := pending.pop()) not in found:
                found.add(file)
                pending += map(read, file.includes)
        return found

    @cached_property
    def names(self) -> set[Name]:
        names = {name for file in self.files - {self.source} for name in file.names}
        for name in self.source.names:
            if name.origin not in ("named", "unnamed"):
                names.add(name)
            elif name.origin == "unnamed" or Name(name.scope, name.word) not in names:
                names.add(name._replace(origin=str(self.source.path)))
        return names

    def disturbs(self, later: "Unit") -> bool:
        if self.source.definitions & later.source.definitions:
            return True
        directives = self.source.directives - later.source.directives
        brought = self.names - later.names
        return any(later.source.sees(scope) for scope, _ in directives) or any(
            name.word in (file.words if name.origin else file.looked_up) and file.sees(name.scope)
            for file in later.files - self.files
            for name in brought
        )


def batches(paths: Iterable[Path], most_lines: int) -> list[list[Path]]:
    """Each is in the order in which its files must be compiled."""
    groups: list[list[Unit]] = []

    def joins(unit: Unit, group: list[Unit]) -> bool:
        sources = [each.source for each in [*group, unit]]
        if any(each.stands_alone or each.is_simd != unit.source.is_simd for each in sources):
            return False
        if sum(each.lines for each in sources) > most_lines:
            return False
        # It goes before the first that would disturb it.
        place = next((i for i, each in enumerate(group) if each.disturbs(unit)), len(group))
        if any(unit.disturbs(each) for each in group[place:]):
            return False
        group.insert(place, unit)
        return True

    for unit in map(Unit, sorted(paths)):
        if not any(joins(unit, group) for group in groups):
            groups.append([unit])
    return [[unit.source.path for unit in group] for group in groups]


def surroundings(batch: list[Path], unit: Path) -> tuple[str, str]:
    """What goes before and after a batch's files in the file `unit`."""
    if not read(batch[0]).is_simd:
        return "", ""
    naming = f'#undef {SIMD_FILE}\n#define {SIMD_FILE} "{unit}"\n'
    targets = '#include "kernels/backends/cpu/simd/targets.hpp"\n'
    return f"{targets}{naming}#include <hwy/foreach_target.h>\n", naming


def main(folder: Path) -> None:
    alike = defaultdict(list)
    for line in (folder / "sources.txt").read_text().splitlines():
        target, source, options = line.split("\t")
        alike[target, options].append(Path(source))
    script = ""
    for (target, _), sources in alike.items():
        for batch in batches(sources, MOST_LINES):
            if len(batch) == 1:
                script += f"target_sources({target} PRIVATE [[{batch[0]}]])\n"
                continue
            unit = folder / "-".join([target, *min(batch).parts[-3:]])
            before, after = surroundings(batch, unit)
            text = before + "".join(f'#include "{path}"\n' for path in batch) + after
            if not unit.exists() or unit.read_text() != text:
                unit.write_text(text)
            script += f"hone_add_batch({target} [[{unit}]] [[{batch[0]}]])\n"
    (folder / "batches.cmake").write_text(script)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
