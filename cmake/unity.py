"""Groups C++ files into batches that mean the same when they are compiled as one unit.

Two files are kept apart if one would bring into the other's sight a name that the other uses: a
file-local name, a using directive, or a name from a header that the other doesn't include. So
files need not avoid each other's names, and one that lacks an #include of ours still fails.

unity.py FOLDER reads FOLDER/sources.txt, whose lines are TARGET;FILE;..., and writes there the
batches and batches.cmake, which gives them to the targets.
"""

import re
import sys
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
INCLUDE_PATH = [ROOT, ROOT / "kernels/include", ROOT / "tuner/runtime/include"]
MOST_LINES = 3000  # In a batch for the compiler, so that there is work for several cores.

PROSE = re.compile(
    r"""//.*|/\*[\s\S]*?\*/|R"(\w*)\([\s\S]*?\)\1"|"(?:\\.|[^"\\\n])*"|(?<!\w)'(?:\\.|[^'\\])+'"""
)
DIRECTIVE = re.compile(r"^ *#(?:.*\\\n)*.*", re.M)
NOT_NAMES = {"alignas", "decltype", "explicit", "requires", "static_assert", "__attribute__"}
CLOSERS = {"(": ")", "[": "]", "{": "}", "<": ">"}

Scope = tuple[str, ...]


class Name(NamedTuple):
    scope: Scope
    word: str
    origin: str = ""  # What makes it differ from its namesakes. Those of headers are overloads.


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
                # A function ends at its body, which may follow its members' initialisers.
                if not has_value and tokens[at : at + 1] not in ([","], ["{"]):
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
        # A macro that configures a header must come before any other file includes it.
        self.stands_alone = path.suffix != ".cpp" or bool(
            re.search(r"^#(define|undef)[\s\S]*^#include", code, re.M)
        )
        unqualified = re.findall(r"(?<![\w.])(?<!->)(?<!::)(\w+)(\(|::|<)?", code)
        self.words = {word for word, _ in unqualified}
        # These can't be variables, so a declaration elsewhere may be what they mean.
        self.looked_up = {word for word, mark in unqualified if mark or not word.islower()}
        self.scopes: set[Scope] = {()}
        self.directives: set[tuple[Scope, str]] = set()
        own = str(path) if path.suffix == ".cpp" else ""
        self.names = {Name((), word, own) for word in re.findall(r"^#define (\w+)", code, re.M)}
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
                yield from (Name(scope, word, own) for word in words)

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
        if any(each.stands_alone for each in sources):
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


def main(folder: Path) -> None:
    script = ""
    for line in (folder / "sources.txt").read_text().splitlines():
        target, *files = filter(None, line.split(";"))
        for number, batch in enumerate(batches(map(Path, files), MOST_LINES)):
            source = batch[0]
            if len(batch) > 1:
                source = folder / f"{target}_{number}.cpp"
                text = "".join(f'#include "{path}"\n' for path in batch)
                if not source.exists() or source.read_text() != text:
                    source.write_text(text)
            script += f"target_sources({target} PRIVATE [[{source}]])\n"
    (folder / "batches.cmake").write_text(script)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
