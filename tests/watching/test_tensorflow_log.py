"""The sieve of TensorFlow's log, on lines in its format."""

import pytest

from jitscope.probe.tensorflow_log import Sieve, environment

PREAMBLE = (
    "WARNING: All log messages before absl::InitializeLog() is called are written to STDERR\n"
)


def line(module, text, severity="I", thread=7):
    return f"{severity}0000 00:00:1700000010.500000 {thread:7} {module}.cc:12] {text}\n"


def compiling(name, operands, thread=7):
    return [
        line("xla_compiler", f"XlaCompiler::CompileFunction {name}[a=1]", thread=thread),
        line("dump_graph", f"Failed to dump xla_compile_function_{name} because", "W", thread),
        line("xla_compiler", "XLA computation inputs:", thread=thread),
        *(
            line(
                "xla_compiler", f"  XLA arg 0 shape: {t} name:  TF arg {n} node name: ", "I", thread
            )
            for n, t in operands.items()
        ),
    ]


def compiled(name, thread=7):
    text = f"Compiled {name} 1 times, compile time: 500000 us, cumulative: 1 us"
    return line("device_compilation_profiler", text, thread=thread)


def sift(lines, **users):
    misses = []
    return Sieve(users, misses.append)("".join(lines).encode()).decode(), misses


def test_each_thread_and_each_function_keeps_its_own_operands():
    shown, (other, outer) = sift(
        [
            PREAMBLE,
            *compiling("outer", {0: "f32[8,3]", 2: "s32[]"}),
            *compiling("other", {0: "f32[5]"}, thread=9),
            *compiling("inner", {0: "f32[1]"}),
            compiled("other", thread=9),
            compiled("outer"),
        ]
    )
    assert shown == ""
    assert (outer.operands, other.operands) == ({0: "f32[8,3]", 2: "s32[]"}, {0: "f32[5]"})
    assert (outer.thread, outer.time, outer.seconds) == (7, 1700000010, 0.5)


@pytest.mark.parametrize(
    ("users", "kept"),
    [
        ({}, [0, 1, 2, 4, 5]),
        ({"TF_CPP_MIN_LOG_LEVEL": "2"}, [4, 0, 5]),
        ({"TF_CPP_VMODULE": "device_compilation_profiler=1"}, [0, 1, 2, 3, 4, 5]),
    ],
)
def test_what_the_users_own_settings_would_show_is_shown(users, kept):
    lines = [
        PREAMBLE,
        line("port", "a note"),
        "in two lines\n",
        compiled("f"),
        "another library's print\n",
        line("xla_compiler", "an error", "E"),
    ]
    shown, misses = sift(lines, **users)
    assert shown == "".join(lines[at] for at in kept) and len(misses) == 1
    assert (users | environment(users)).get("TF_CPP_MIN_LOG_LEVEL", "0") == "0"
