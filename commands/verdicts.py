"""A verdict, as the commands print it."""

from collections.abc import Sequence

from ..diagnosis import Finding
from ..diagnosis.recording import ProgramFinding, ProgramVerdict
from ..formats.hlo import XlaDump
from ..formats.source_code import CodeLines, code_around
from ..graph.wording import format_seconds, route
from .terminal import MAX_LINES, say, say_remarks, say_some


def say_findings(findings: Sequence[Finding], code: CodeLines) -> None:
    for number, finding in enumerate(findings[:MAX_LINES], start=1):
        seconds = finding.seconds if isinstance(finding, ProgramFinding) else 0
        cost = f"[{format_seconds(seconds)}] " if seconds else ""
        say()
        say(f"{number}. {cost}{finding.message}")
        if source := finding.source:
            text = code_around(source, code, from_disk=True).get(source.line, "")
            say(f"{source}  {text.strip()}".rstrip(), indent=3, bold=True)
        if finding.path:
            say(route(finding.path, first=4, last=4), indent=3, dim=True)
        say(finding.advice.text, indent=3)
        for line in finding.advice.code.splitlines():
            say(line, indent=7 * bool(line), fg="cyan")
    if len(findings) > MAX_LINES:
        say(f"\n… and {len(findings) - MAX_LINES:,} more; --json lists them all", dim=True)


def say_program_verdict(verdict: ProgramVerdict, code: CodeLines) -> None:
    say(verdict.headline, bold=True)
    say_findings(verdict.all_findings, code)
    if verdict.all_findings and verdict.warnings:
        say()
    say_remarks((), verdict.warnings)


def say_modules(dump: XlaDump) -> None:
    say("Modules, by function:", bold=True)
    groups = ((name, [module.id for module in own]) for name, own in dump.by_function.items())
    say_some([f"{name}: {', '.join(ids[:6])}{', …' * (len(ids) > 6)}" for name, ids in groups])
