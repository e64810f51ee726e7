"""And, or and not over the names of criteria. Python parses them, and nothing is ever run."""

import ast
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from clinspan.core.errors import InputError, suggest

NAME = re.compile(r"\w[\w-]*")
OPERATORS = ("and", "or", "not")

_MOST_WORDS = 200


@dataclass(frozen=True)
class Logic:
    operator: str
    """One of `OPERATORS`, or with no operands the name of a criterion."""
    operands: tuple["Logic", ...] = ()

    @classmethod
    def parse(cls, written: str, known: Iterable[str]) -> "Logic":
        names, words = list(known), re.findall(rf"{NAME.pattern}|\S", written)
        if len(words) > _MOST_WORDS:
            raise InputError(f"it has over {_MOST_WORDS} words: name a part of it as a criterion with 'rule'")
        fault = InputError("expected names of criteria, joined by and, or, not and brackets")

        def in_python(word: str) -> str:
            if word.lower() in (*OPERATORS, "(", ")"):
                return word.lower()
            if word in names:
                return f"_{names.index(word)}"
            raise InputError(f"no criterion is named '{word}'; {suggest(word, names)}") if NAME.match(word) else fault

        def read(node: ast.expr) -> Logic:
            if isinstance(node, ast.BoolOp):
                return cls(type(node.op).__name__.lower(), tuple(map(read, node.values)))
            if isinstance(node, ast.UnaryOp):
                return cls("not", (read(node.operand),))
            if isinstance(node, ast.Name):
                return cls(names[int(node.id[1:])])
            raise fault

        try:
            return read(ast.parse(" ".join(map(in_python, words)), mode="eval").body)
        except SyntaxError:
            raise fault from None

    @property
    def names(self) -> set[str]:
        return {name for operand in self.operands for name in operand.names} if self.operands else {self.operator}

    def holds(self, met: Mapping[str, bool]) -> bool:
        if not self.operands:
            return met[self.operator]
        results = (operand.holds(met) for operand in self.operands)
        return all(results) if self.operator == "and" else any(results) != (self.operator == "not")

    def conjuncts(self) -> list["Logic"]:
        """The parts that must all hold."""
        return [part for each in self.operands for part in each.conjuncts()] if self.operator == "and" else [self]

    def __str__(self) -> str:
        parts = [f"({operand})" if len(operand.operands) > 1 else str(operand) for operand in self.operands]
        return f"not {parts[0]}" if self.operator == "not" else f" {self.operator} ".join(parts) or self.operator
