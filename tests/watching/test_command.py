"""`jitscope watch` runs a command as a shell would."""

import os
import signal
import subprocess
import sys

import pytest

from jitscope.diagnosis.recording import explain_recording
from jitscope.formats.recording import read_recording
from support.watching import JITSCOPE, watch, write_script

RECOMPILES = """
    import jax, numpy as np
    double = jax.jit(lambda x: 2 * x)
    def work(sizes):
        for size in sizes:
            double(np.ones(size))  # the call
"""


def run(*words):
    return subprocess.run([*JITSCOPE, "watch", *words], capture_output=True, text=True)


def test_input_output_status_and_the_users_own_sitecustomize_pass_through(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("MARK = 'mine'")
    script = """
        import sitecustomize, sys
        print(input(), sitecustomize.MARK, any("probe" in entry for entry in sys.path))
        print("oops", file=sys.stderr)
        sys.exit(7)
    """
    done = watch(tmp_path, script, stdin="hello\n", PYTHONPATH=str(tmp_path)).done
    assert (done.returncode, done.stdout) == (7, "hello mine False\n")
    assert done.stderr.startswith("oops\n")
    assert "failed with status 7. Neither TensorFlow nor JAX was imported" in done.stderr


def test_child_processes_are_followed_and_a_budget_is_a_gate(tmp_path):
    script = f"""{RECOMPILES}
    if __name__ == "__main__":
        import multiprocessing
        child = multiprocessing.get_context("spawn").Process(target=work, args=([2, 3, 5],))
        child.start()
        work([2])
        child.join()
    """
    watched = watch(tmp_path, script, "--max-compilations", "3")
    assert watched.verdict.compilations == 4
    assert watched.findings("<lambda>") == [("shape", "x", 2, "the call")]
    assert (watched.done.returncode, watched.done.stdout) == (1, "")
    assert f"{watched.script}:6" in watched.done.stderr and "budget of 3" in watched.done.stderr


def test_a_recording_opens_after_a_crash(tmp_path):
    watched = watch(tmp_path, f"{RECOMPILES}\n    work([2, 3]); import os; os.kill(os.getpid(), 9)")
    assert watched.done.returncode == 128 + 9
    assert watched.verdict.compilations == 2 and "ended by SIGKILL" in watched.verdict.headline


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=lambda n: n.name)
def test_a_signal_reaches_the_program_once_and_it_ends_as_it_chooses(tmp_path, send, number):
    script = f"""
        import signal, time
        heard = []
        signal.signal({int(number)}, lambda *_: heard.append(1))
        print("ready", flush=True)
        while not heard:
            time.sleep(0.01)
        time.sleep(0.3)
        exit(10 + len(heard))
    """
    folder = tmp_path / "recording"
    command = [*JITSCOPE, "watch", "-o", folder, sys.executable, write_script(tmp_path, script)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as process:
        process.stdout.readline()
        assert "still running" in explain_recording(read_recording(folder)).headline
        send(process.pid, number)
        assert process.wait(60) == 11


@pytest.mark.parametrize(
    ("words", "status", "sentence"),
    [
        (["no-such-command"], 2, "There is no command 'no-such-command'"),
        ([__file__], 2, "Write: jitscope watch -- python"),
        ([sys.executable, "-I", "-c", ""], 1, "No Python that jitscope can watch"),
        ([sys.executable, "-c", ""], 1, "cannot be checked"),
        ([sys.executable, "-c", "import jax"], 0, "XLA was not used"),
    ],
)
def test_a_run_with_nothing_to_show_says_so_and_passes_no_gate_unseen(
    tmp_path, words, status, sentence
):
    done = run("-o", tmp_path, "--max-compilations", "5", "--", *words)
    assert done.returncode == status and sentence in done.stderr
    assert "Nothing recompiled" not in done.stderr and "Traceback" not in done.stderr


def test_the_status_passes_through_although_the_program_removes_the_recording(tmp_path):
    done = run("-o", tmp_path / "gone", "--", "sh", "-c", f"rm -r '{tmp_path}/gone'; exit 5")
    assert done.returncode == 5 and "no such file" in done.stderr


def test_a_framework_that_was_imported_between_two_blocks_is_seen():
    script = """
import jitscope
with jitscope.watch():
    pass
import jax
with jitscope.watch() as watch:
    jax.jit(lambda x: x + 1)(1.0)
print(watch.verdict.compilations)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "1\n", done.stderr


def test_a_folder_is_recorded_into_again_but_other_files_are_never_lost(tmp_path):
    for _ in range(2):
        assert run("-o", tmp_path / "again", sys.executable, "-c", "").returncode == 0
    assert read_recording(tmp_path / "again").processes == 1
    done = run("-o", tmp_path, sys.executable, "-c", "print('ran')")
    assert (done.returncode, done.stdout) == (2, "") and "holds other files" in done.stderr
