"""Reads HLO text of any age and backend, and goes on past what it does not know.

XLA's own parser refuses a dump that is newer than itself, and fills in every elided constant.
"""

import re

from .. import limits
from .metadata import Metadata
from .module import Computation, HloModule, Instruction, names_in
from .shapes import elements_of
from .vocabulary import ATTRIBUTES, CALLING_ATTRIBUTES, OPCODES

_STRING = r'"(?:[^"\\]++|\\[\s\S])*+"'
_PLAIN = r'[^(){}\[\]"]++'


def _balanced(depth: int) -> str:
    """A pattern for text whose brackets nest up to this deep. It never backtracks."""
    deeper = rf"|[({{\[]{_balanced(depth - 1)}[)}}\]]" if depth else ""
    return f"(?:{_PLAIN}|{_STRING}{deeper})*+"


_INSIDE = _balanced(limits.MAX_HLO_NESTING)
_NAME = r"[\w.\-]++"
_SHAPE = (
    rf"b?\((?:[^()]++|\((?:[^()]++|\({_balanced(4)}\))*+\))*+\)"
    r"|\w++\[[^\[\]]*+\](?:\s*+\{[\d,\s]*+(?::[^{}]*+)?\})?"
)
# A value may hold spaces, as in `literal=f32[] 1`, unless the next statement starts after them.
_VALUE = (
    rf'(?:[^\s,(){{}}\[\]"]++|{_STRING}|[({{\[]{_INSIDE}[)}}\]]'
    rf"|[ \t]++(?![\n,}}]|ROOT\b|ENTRY\b|%?{_NAME}\s*+[={{]))++"
)
_CODE_OR_COMMENT = re.compile(
    r'((?:[^"/]++|"(?:[^"\\]++|\\[\s\S])*+"?|/(?![/*]))++)|//.*+|/\*[\s\S]*?(?:\*/|\Z)'
)
_HEADER = re.compile(rf"\s*+HloModule\s++%?({_NAME})")
_TABLE = re.compile(
    r"\s*+(FileNames|FunctionNames|FileLocations|StackFrames)\b"
    rf"((?:\s++\d++\s++(?:{_STRING}|\{{[^{{}}]*+\}}))*+)"
)
_OPENING = re.compile(
    rf"\s*+(ENTRY\s++)?%?({_NAME})\s*+(?:\({_INSIDE}\)\s*+->\s*+(?:{_SHAPE})\s*+)?\{{"
)
_CLOSING = re.compile(r"\s*+\}")
_INSTRUCTION = re.compile(
    rf"\s*+(ROOT\s++)?%?({_NAME})\s*+=\s*+(?:({_SHAPE})\s*+)?([\w\-]++)\s*+\(({_INSIDE})\)"
)
_ATTRIBUTE = re.compile(rf"\s*+,\s*+([\w\-]++)\s*+=\s*+({_VALUE})")
_BRACKETS = re.compile(r"\[[^\[\]]*+\]|\{[^{}]*+\}")
_LAST_WORD = re.compile(r"(?<![\w.\-#])([\w.\-#]++)\s*+(?:,|\Z)")
_BLANKS = re.compile(r"\s*+")
_REST_OF_LINE = re.compile(r".*+")
_ASYNC = re.compile(r"(.+)-(start|update|done)")
_MOST_UNREAD_LINES = 100
_AS_WRITTEN = "is unknown, and is shown as written"


def parse_hlo(text: str) -> HloModule:
    """Raises only if the text holds too many instructions."""
    code = _CODE_OR_COMMENT.sub(lambda match: match[1] or "\n" * match[0].count("\n"), text)
    return _Reader(code.rstrip()).module()


class _Reader:
    def __init__(self, text: str) -> None:
        self._text, self._at = text, 0
        self._metadata = Metadata()
        self._computations: dict[str, Computation] = {}
        self._count = self._unread_lines = self._wrapped = 0
        self._faults: dict[str, int] = {}
        """Each with the place where it was first met."""

    def module(self) -> HloModule:
        header, entry = self._take(_HEADER), ""
        self._attributes()
        is_signed = False  # XLA prints signatures, and then it marks the entry too.
        while not self._is_over:
            if table := self._take(_TABLE):
                self._metadata.add_table(*table.groups())
            elif opening := self._take(_OPENING):
                entry = opening[2] if opening[1] else entry
                is_signed |= "->" in opening[0] and "%" in opening[0]
                self._computation(opening[2])
            elif self._take(_HEADER):
                self._note("a second module starts here, and only the first is shown")
                break
            else:
                self._skip_line()
        if not self._computations or (is_signed and entry not in self._computations):
            self._note("the text ends before the entry: it is cut, or still being written")
        last = next(reversed(self._computations.values()), Computation("", {}, ""))
        main = self._computations.get(entry, last)
        is_whole = all(fault.endswith(_AS_WRITTEN) for fault in self._faults)
        name = header[1] if header else main.name
        return HloModule(name, self._computations, main, self._fault, is_whole)

    def _computation(self, name: str) -> None:
        instructions: dict[str, Instruction] = {}
        root = ""
        while not self._take(_CLOSING):
            if self._is_over:
                self._note(f"the text ends inside '{name}': it is cut, or still being written")
                break
            if found := self._take(_INSTRUCTION):
                root = found[2] if found[1] else root
                self._instruction(found, instructions)
            elif _OPENING.match(self._text, self._at):
                self._note(f"'{name}' is not closed")
                break
            else:
                self._skip_line()
        self._attributes()
        self._count += len(instructions)
        limits.require_nodes(self._count)
        if name in self._computations:
            self._note(f"a second computation is named '{name}', and is left out")
        elif instructions:
            last = next(reversed(instructions))
            self._computations[name] = Computation(name, instructions, root or last)

    def _instruction(self, found: re.Match[str], instructions: dict[str, Instruction]) -> None:
        _, name, shape, opcode, inside = found.groups("")
        attributes, start = self._attributes(), found.start(2)
        if not ATTRIBUTES.issuperset(attributes):
            unknown = min(attributes.keys() - ATTRIBUTES)
            self._note(f"the attribute '{unknown}' {_AS_WRITTEN}", start)
        op_name, source = "", None
        if metadata := attributes.pop("metadata", None):
            op_name, source = self._metadata.read(metadata)
        literal, operands = "", []
        if opcode in ("constant", "parameter"):
            literal = " ".join(inside.split())
        elif "[" in inside or "(" in inside:
            if re.search(r"[a-z]\(", inside := _BRACKETS.sub(" ", inside)):
                self._note("an instruction inside another's operands is left out", start)
            operands = _LAST_WORD.findall(_without_tuples(inside))
        else:
            operands = names_in(inside)
        for operand in operands:
            if operand not in instructions:
                self._restore_elements(operand, instructions, start)
        item = Instruction(
            name, shape, opcode, tuple(operands), attributes, literal, op_name, source
        )
        if not CALLING_ATTRIBUTES.isdisjoint(attributes):
            for _, callee in item.callees:
                if callee not in self._computations:
                    self._note(f"'{name}' calls a computation that is not defined before it", start)
        if name in instructions:
            self._note(f"a second instruction is named '{name}', and is left out", start)
        else:
            instructions[name] = item if opcode in OPCODES else self._unwrapped(item, start)

    def _restore_elements(self, operand: str, known: dict[str, Instruction], start: int) -> None:
        """`%p#1` stands for a `get-tuple-element` that XLA did not print."""
        name, *indices = operand.split("#", limits.MAX_HLO_NESTING)
        if name not in known:
            self._note(f"'{name}' is read here, but not defined before", start)
            return
        for index in indices:
            place = int(index) if index.isdecimal() and len(index) < 10 else 1 << 30
            shape = "".join(elements_of(known[name].shape)[place : place + 1])
            element = Instruction(
                f"{name}#{index}", shape, "get-tuple-element", (name,), {"index": index}
            )
            name = known.setdefault(element.name, element).name

    def _unwrapped(self, item: Instruction, start: int) -> Instruction:
        """`negate-start` is short for an `async-start` that calls a computation of one `negate`."""
        short = _ASYNC.fullmatch(item.opcode)
        if not (short and short[1] in OPCODES):
            self._note(f"the opcode '{item.opcode}' {_AS_WRITTEN}", start)
            return item
        if short[2] != "start":
            return item._replace(opcode=f"async-{short[2]}")
        name = "async_wrapped" + f".{self._wrapped}" * bool(self._wrapped)
        self._wrapped += 1
        given, result, *_ = (*elements_of(item.shape), "", "")
        shapes = dict(enumerate(elements_of(given)))
        parameters = [
            Instruction(f"{item.name}.param_{n}", shapes.get(n, ""), "parameter", literal=str(n))
            for n in range(len(item.operands))
        ]
        own = {k: v for k, v in item.attributes.items() if k == "control-predecessors"}
        inner = item._replace(
            name=f"{item.name}.wrapped",
            shape=result,
            opcode=short[1],
            operands=tuple(parameter.name for parameter in parameters),
            attributes={k: v for k, v in item.attributes.items() if k not in own},
        )
        body = {member.name: member for member in (*parameters, inner)}
        self._computations[name] = Computation(name, body, inner.name)
        return item._replace(opcode="async-start", attributes={"calls": f"%{name}", **own})

    def _attributes(self) -> dict[str, str]:
        attributes = {}
        while found := _ATTRIBUTE.match(self._text, self._at):
            attributes[found[1]], self._at = found[2].rstrip(), found.end()
        return attributes

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self._text, self._at):
            self._at = found.end()
        return found

    @property
    def _is_over(self) -> bool:
        return self._at >= len(self._text)

    def _skip_line(self) -> None:
        self._take(_BLANKS)
        self._take(_REST_OF_LINE)
        self._unread_lines += 1
        if self._is_over:
            self._note("the text ends in mid-statement: it is cut, or still being written")
        elif self._unread_lines < _MOST_UNREAD_LINES:
            self._note("this cannot be read as HLO, and is left out")
        else:
            self._faults.clear()
            self._note(f"{_MOST_UNREAD_LINES} lines could not be read, so the rest is left out")
            self._at = len(self._text)

    def _note(self, fault: str, place: int | None = None) -> None:
        self._faults.setdefault(fault, self._at if place is None else place)

    @property
    def _fault(self) -> str:
        """One message. A cut explains the other faults, so it goes before them."""
        if not self._faults:
            return ""
        fault = min(self._faults, key=lambda text: not text.startswith("the text ends"))
        line = self._text.count("\n", 0, self._faults[fault]) + 1
        others = {place for place in self._faults.values() if place != self._faults[fault]}
        return f"Line {line:,}: {fault[:200]}." + " There are more faults." * bool(others)


def _without_tuples(operands: str) -> str:
    """Operands without the tuple shapes that stand before them."""
    for _ in range(limits.MAX_HLO_NESTING):
        operands, count = re.subn(r"\([^()]*+\)", " ", operands)
        if not count:
            break
    return operands
