"""The files of one run appear together or not at all, however the run ends."""

import os
import resource
import shutil
import signal
import subprocess

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from tests.tools.conftest import PROGRAMS

LIMITS = "--peak-gflops 100 --peak-gbps 10"

# A disk that never finishes a file, and that with NO_TMPFILE is like NFS.
SLOW_DISK = r"""
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

int open(const char* path, int flags, ...) {
    if ((flags & O_TMPFILE) == O_TMPFILE && getenv("NO_TMPFILE")) {
        errno = EOPNOTSUPP;
        return -1;
    }
    return openat(AT_FDCWD, path, flags, 0666);
}

int fsync(int file) {
    write(STDOUT_FILENO, "waiting for the disk\n", 21);
    for (;;) pause();
}
"""


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def start(arguments, folder, **options):
    command = [PROGRAMS / "onnx_run", *arguments.split()]
    return subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **options)


@pytest.fixture(scope="module")
def slow_disk(tmp_path_factory):
    library = tmp_path_factory.mktemp("disk") / "slow_disk.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-x", "c", "-", "-o", library], input=SLOW_DISK, text=True, check=True)
    return library


@pytest.fixture
def case(tmp_path, write_passthrough):
    """A case of two data sets, without expected outputs."""
    write_passthrough("float[N] a, float[N] b")
    folder = tmp_path / "case"
    for number in range(2):
        (folder / f"test_data_set_{number}").mkdir(parents=True)
        for index in range(2):
            tensor = numpy_helper.from_array(np.ones(1, np.float32))
            onnx.save_tensor(tensor, folder / f"test_data_set_{number}/input_{index}.pb")
    shutil.copy(tmp_path / "model.onnx", folder)
    return folder


def test_a_second_output_that_cannot_be_written_leaves_the_earlier_run(onnx_run, tmp_path, write_passthrough):
    write_passthrough("float[4] a, float[4] b")
    onnx_run("model.onnx -o out --profile trace.json")
    (tmp_path / "out/b.npy").unlink()
    (tmp_path / "out/b.npy").mkdir()
    before = contents(tmp_path)
    assert "b.npy" in onnx_run("model.onnx -o out --profile trace.json --seed 1", status=1)
    assert contents(tmp_path) == before


def test_so_does_a_full_disk(onnx_run, tmp_path, write_passthrough):
    write_passthrough("float[4] a, float[4000] b")
    onnx_run("model.onnx -o out")
    before = contents(tmp_path)
    process = start(
        "model.onnx -o out --seed 1",
        tmp_path,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
    )
    assert b"b.npy': File too large" in process.communicate()[0]
    assert contents(tmp_path) == before


def test_a_page_that_cannot_be_written_leaves_the_earlier_trace(onnx_run, tmp_path, write_model):
    write_model("graph (float[4] x) => (float[4] y) { y = Neg(x) }")
    (tmp_path / "trace.json").write_text("earlier")
    assert "absent" in onnx_run(f"profile model.onnx --trace trace.json --html absent/page.html {LIMITS}", status=1)
    assert (tmp_path / "trace.json").read_text() == "earlier"


@pytest.mark.usefixtures("case")
@pytest.mark.parametrize(
    "arguments",
    [
        "model.onnx -o . --profile earlier --seed 1",
        f"profile model.onnx --trace earlier --html page.html {LIMITS}",
        "optimize model.onnx earlier",
        "bench model.onnx --runs 1 --profile earlier",
        "test case -o .",
    ],
)
@pytest.mark.parametrize(
    ("number", "has_tmpfile"),
    [(signal.SIGINT, True), (signal.SIGKILL, True), (signal.SIGINT, False), (signal.SIGTERM, False)],
)
def test_a_signal_leaves_the_earlier_files_and_no_draft(onnx_run, tmp_path, slow_disk, arguments, number, has_tmpfile):
    if has_tmpfile:
        try:
            os.close(os.open(tmp_path, os.O_WRONLY | os.O_TMPFILE))
        except OSError:
            pytest.skip("this file system has no files without names")
    onnx_run("model.onnx -o . --profile earlier")
    before = contents(tmp_path)
    process = start(
        arguments,
        tmp_path,
        env=os.environ | {"LD_PRELOAD": str(slow_disk)} | ({} if has_tmpfile else {"NO_TMPFILE": "1"}),
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert any(b"waiting for the disk" in line for line in process.stdout)
    assert any(tmp_path.rglob("*.part")) != has_tmpfile
    process.send_signal(number)
    process.communicate()
    assert process.returncode == -number
    assert contents(tmp_path) == before


@pytest.mark.parametrize(("disposition", "status"), [(signal.SIG_DFL, -signal.SIGINT), (signal.SIG_IGN, 0)])
def test_ctrl_c_ends_the_program_unless_it_is_ignored(tmp_path, write_passthrough, disposition, status):
    write_passthrough("float[N] x")
    os.mkfifo(tmp_path / "x.json")
    process = start("model.onnx -i x.json", tmp_path, preexec_fn=lambda: signal.signal(signal.SIGINT, disposition))
    with (tmp_path / "x.json").open("w") as pipe:
        pipe.write("[1]")
        pipe.flush()
        process.send_signal(signal.SIGINT)
        if status != 0:
            process.wait()
    process.communicate()
    assert process.returncode == status


def test_outputs_may_be_many_and_their_names_long(tmp_path, write_passthrough):
    write_passthrough(", ".join(f"float[1] {'x' * 300}{index}" for index in range(40)))
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    start(
        "model.onnx -o out", tmp_path, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (20, most))
    ).communicate()
    assert len(contents(tmp_path / "out")) == 40


def test_a_record_replaces_the_whole_of_the_earlier_one(onnx_run, tmp_path, case):
    onnx_run("test case -o out")
    (tmp_path / "out/case/notes.txt").write_text("mine")
    shutil.rmtree(case / "test_data_set_1")
    (case / "test_data_set_0/input_1.pb").unlink()
    onnx_run("test case -o out", status=1)
    assert set(contents(tmp_path / "out/case")) == {"notes.txt", "profile.json", "test_data_set_0/error.txt"}

    (case / "model.onnx").unlink()
    onnx_run("test case -o out", status=1)
    assert set(contents(tmp_path / "out/case")) == {"notes.txt", "error.txt"}


def test_a_record_that_cannot_be_written_leaves_the_earlier_one(onnx_run, tmp_path, case):
    onnx_run("test case -o out")
    blocked = tmp_path / "out/case/test_data_set_1/output_1.pb"
    blocked.unlink()
    blocked.mkdir()
    before = contents(tmp_path / "out")
    onnx.save_tensor(numpy_helper.from_array(np.zeros(1, np.float32)), case / "test_data_set_0/input_0.pb")
    assert "output_1.pb" in onnx_run("test case -o out", status=1)
    assert contents(tmp_path / "out") == before


def test_a_failure_takes_no_expected_output_from_a_case(onnx_run, case):
    onnx_run("test case -o .")
    (case / "test_data_set_0/input_1.pb").unlink()
    onnx_run("test case -o .", status=1)
    assert {"output_0.pb", "output_1.pb", "error.txt"} <= set(contents(case / "test_data_set_0"))
