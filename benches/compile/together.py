"""Joins the programs of the suite into one, whose argument says which of them to run."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SUITE = ROOT / "benches/suite"

NAME = r"[\w<>$*?!%/-]+"
DEFINITION = re.compile(
    rf"\b(?:define (?:[\w-]+ )*?(?:class|constant|function|generic|method|variable)|slot) ({NAME})"
)
# Lines that start a statement, and all that follow up to the next definition.
STATEMENTS = re.compile(r"(?ms)^(?!define|end|Module:|//)[a-z].*?(?=^define|\Z)")


def programs() -> list[str]:
    return sorted(path.stem for path in SUITE.glob("*/*.dylan"))


def source(program: str) -> str:
    return (SUITE / program / f"{program}.dylan").read_text()


def shortened(text: str) -> str:
    """With a tenth of the repetitions, so that instructions can be counted."""
    return re.sub(r"(?m)^(define constant \$\S*size = \d{2,})\d;", r"\1;", text)


def renamed(program: str, library: set[str]) -> str:
    """With names of its own, and statements that run only if it is chosen."""
    text = source(program).partition("\n\n")[2]
    own = set(DEFINITION.findall(text)) - library

    def rename(word: re.Match[str]) -> str:
        is_own = word[0].removesuffix("-setter") in own
        return re.sub(r"^[<$*]?", rf"\g<0>{program}/", word[0]) if is_own else word[0]

    text = re.sub(rf'"[^"]*"|{NAME}:?(?<!::)', rename, text)
    return STATEMENTS.sub(rf'if (application-arguments()[0] = "{program}")\n\g<0>end;\n', text)


def together(names: list[str]) -> str:
    prelude = "".join(path.read_text() for path in ROOT.glob("hosts/dylan/prelude/*.dylan"))
    library = set(DEFINITION.findall(prelude))
    return "".join(renamed(name, library) for name in names)
