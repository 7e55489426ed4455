"""What a command promises when names clash, disks fill, signals come and runs overlap."""

import os
import re
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from cobweb import ConceptTree
from cobweb.files.write import TableWriter

resource = pytest.importorskip("resource", reason="needs POSIX limits and signals")

WRITES = {
    "m": "learn penguins.csv --model m",
    "o.csv": "cluster penguins.csv -k 2 --out o.csv",
    "o.xlsx": "cluster penguins.csv -k 2 --out o.xlsx",
    "o.parquet": "impute penguins.csv --out o.parquet",
    "o.html": "cluster penguins.csv -k 2 --html o.html",
}
ROOM = 2000  # bytes, fewer than any of those files needs


@pytest.fixture
def start():
    """Start a real process, with pipes, and end it with the test."""
    with ExitStack() as stack:

        def run(line, program=("-m", "cobweb"), **streams):
            streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | streams
            command = [sys.executable, *program, *line.split()]
            process = stack.enter_context(subprocess.Popen(command, text=True, **streams))
            stack.callback(process.kill)
            return process

        yield run


def send(process, text):
    process.stdin.write(text)
    process.stdin.flush()


def wait_to_hear(process, words):
    assert any(words in line for line in process.stderr)


def drafts():
    return list(Path().glob(".*.tmp"))


@pytest.mark.parametrize("name", ["penguins.csv", "./penguins.csv", "soft.csv", "hard.csv"])
@pytest.mark.parametrize("line", ["cluster --out", "cluster --force --model", "impute --out"])
def test_the_input_is_not_overwritten_under_any_name(refusal, line, name):
    Path("soft.csv").symlink_to("penguins.csv")
    Path("hard.csv").hardlink_to("penguins.csv")
    before = Path("penguins.csv").read_bytes()
    assert "same file as the input" in refusal(f"{line} {name} penguins.csv")
    assert Path("penguins.csv").read_bytes() == before


def test_redirection_does_not_hide_the_input(refusal, monkeypatch):
    with Path("penguins.csv").open() as stdin, monkeypatch.context() as patch:
        patch.setattr(sys, "stdin", stdin)
        assert "the input" in refusal("cluster - --force --model penguins.csv")
    with Path("penguins.csv").open("a") as stdout, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", stdout)
        assert "the input" in refusal("cluster penguins.csv --out -")


def test_an_output_replaces_neither_another_nor_the_model_in_use(cobweb, refusal):
    Path("here").symlink_to(".")
    assert "same file as --out" in refusal("cluster penguins.csv --out o.csv --model here/o.csv")
    for model, line in {
        "m.json": "export m.json m.json",
        "m.csv": "impute penguins.csv --model m.csv --out m.csv",
    }.items():
        cobweb(f"learn penguins.csv --model {model}")
        assert "same file as the model" in refusal(line)
        assert ConceptTree.load(model).root.count == 344


def test_cluster_replaces_a_model_only_when_forced(cobweb, refusal):
    Path("m").write_text("earlier")
    assert "--force" in refusal("cluster penguins.csv --model m")
    assert Path("m").read_text() == "earlier"
    cobweb("cluster penguins.csv -k 2 --model m --force")
    assert ConceptTree.load("m").root.count == 344


@pytest.mark.parametrize("name", WRITES)
def test_a_full_disk_leaves_the_earlier_file(cobweb, name):
    cobweb(WRITES[name])
    before = Path(name).read_bytes()
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (ROOM, limits[1]))
    try:
        result = cobweb(WRITES[name], status=1)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert result.err.splitlines()[-1].startswith(f"error: cannot write {name}: ")
    assert Path(name).read_bytes() == before
    assert not drafts()


@pytest.mark.parametrize("name", ["m", "o.csv"])
def test_a_kill_during_a_write_leaves_the_earlier_file(cobweb, start, name):
    cobweb(WRITES[name])
    before = Path(name).read_bytes()
    # With its default action restored, SIGXFSZ kills the process in the middle of the write.
    program = f"""
import resource, signal, cobweb.cli
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, ({ROOM}, {ROOM}))
cobweb.cli.main()"""
    assert start(WRITES[name], ("-B", "-c", program)).wait() == -signal.SIGXFSZ
    assert [draft.stat().st_size for draft in drafts()] == [ROOM]
    assert Path(name).read_bytes() == before


def test_a_signal_during_a_write_leaves_no_draft(cobweb, monkeypatch):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    Path("o.csv").write_text("earlier")
    monkeypatch.setattr(TableWriter, "write", lambda *_: signal.raise_signal(signal.SIGINT))
    cobweb(WRITES["o.csv"], status=130)
    monkeypatch.setattr(TableWriter, "write", lambda *_: signal.raise_signal(signal.SIGTERM))
    with pytest.raises(SystemExit, match="143"):
        cobweb(WRITES["o.csv"])
    assert (Path("o.csv").read_text(), drafts()) == ("earlier", [])


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_a_live_stream(start, people, number):
    live = start("learn - --model m --save-every 9999")
    send(live, people(1000))
    wait_to_hear(live, "id, because it counts the rows")
    send(live, "1000,zed,a0,b0,c0,1,k0\n1001,half,a0")
    assert not Path("m").exists()
    live.send_signal(number)
    assert live.wait() == 0
    tree = ConceptTree.load("m")
    assert (tree.root.count, tree.columns["id"]) == (1001, "ignored")


def test_a_second_run_waits_aloud_for_a_live_one_and_no_row_is_lost(start, people):
    Path("t.csv").write_text(people(50, first=500))
    live = start("learn - --model m --save-every 0")
    send(live, people(40))
    while not Path("m").exists():
        assert live.poll() is None
        time.sleep(0.05)
    assert ConceptTree.load("m").root.count == 40
    Path("alias").symlink_to("m")
    second = start("learn t.csv --model alias")
    wait_to_hear(second, "waiting")
    live.communicate("40,zed,a0,b0,c0,1,k0\n")
    assert (live.returncode, second.wait()) == (0, 0)
    assert ConceptTree.load("m").root.count == 91


@pytest.mark.parametrize("bad", ["1000,zed", '{"x": 1', '{"x": 1e200}'])
def test_a_bad_line_in_a_live_stream_keeps_every_row_before_it(cobweb, people, streamed, bad):
    good = "\n" + '{"x": 1.5}\n' * 1000 if bad.startswith("{") else people(1000)
    Path("t.csv").write_text(f"{good}{bad}\n")
    with Path("t.csv").open() as stdin, pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "stdin", stdin)
        message = cobweb("learn - --model m", status=1).err.splitlines()[-1]
    assert "line 1002" in message
    assert "up to line 1001 are saved" in message
    assert ConceptTree.load("m").root.count == 1000


@pytest.mark.parametrize("line", ["classify penguins.csv --model m", "show m"])
def test_a_closed_pipe_ends_quietly(cobweb, start, line):
    cobweb("learn penguins.csv --model m")
    reading_end, writing_end = os.pipe()
    os.close(reading_end)
    process = start(line, stdout=writing_end)
    os.close(writing_end)
    said = re.sub("cobweb is compiling.*", "", process.stderr.read())
    assert (process.wait(), said.strip()) == (141, "")


def test_help_and_version_load_neither_numba_nor_pyarrow(start):
    program = """
import sys, cobweb.cli
for line in ("--version", "--help", "cluster --help"):
    assert cobweb.cli.main(line.split()) == 0
print(sorted({"numba", "numpy", "pyarrow", "typer"} & set(sys.modules)))"""
    lines = start("", ("-c", program)).communicate()[0].splitlines()
    assert lines[0].startswith("cobweb ")
    assert lines[-1] == "['typer']"
