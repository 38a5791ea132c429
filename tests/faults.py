"""Kills, full disks and races for a script under test. Run as a program, this is the wrapper that does the killing."""

import os
import resource
import runpy
import signal
import subprocess
import sys

STEPS = ("fsync", "rename", "replace", "link", "unlink", "ftruncate", "mkdir", "rmdir", "symlink", "fchmod", "write")


def disk_full_after(size):
    """For preexec_fn: a write that would take any file past `size` bytes is cut short, and the next one fails."""
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def memory_cap(megabytes):
    return lambda: resource.setrlimit(resource.RLIMIT_AS, (megabytes << 20, megabytes << 20))


def race(test, runs):
    """Start all at once, and return their exit codes."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    processes = [subprocess.Popen(test.command(*run), cwd=test.folder, env=test.env, **quiet) for run in runs]
    return [process.wait(120) for process in processes]


def with_fault(test, arguments, step, fault):
    """Run a script, and execute the Python text `fault` just before its step number `step`, counted from 1."""
    command = [sys.executable, __file__, str(step), fault, *test.command(*arguments)[1:]]
    return subprocess.run(command, cwd=test.folder, env=test.env, capture_output=True, timeout=120)


def steps_of(test, arguments):
    """The names of the steps of a run that nothing disturbs."""
    lines = with_fault(test, arguments, 0, "").stderr.decode().splitlines()
    return [line.split()[1] for line in lines if line.startswith("STEP ")]


def at_each_step(test, arguments, prepare, fault):
    """Yield a disturbed run for each step that changes the disk or reports. `prepare` sets the stage each time."""
    prepare()
    count = len(steps_of(test, arguments))
    test.assertGreater(count, 1)
    for step in range(1, count + 1):
        prepare()
        yield with_fault(test, arguments, step, fault)


def each_kill(test, arguments, prepare):
    for run in at_each_step(test, arguments, prepare, "os.kill(os.getpid(), 9)"):
        test.assertEqual(run.returncode, -signal.SIGKILL)
        yield run


def each_full_disk(test, arguments, prepare):
    for run in at_each_step(test, arguments, prepare, "raise OSError(28, 'No space left on device')"):
        test.assertNotIn(b"Traceback", run.stderr)
        test.assertNotIn(b"internal fault", run.stderr)
        yield run


def _run_with_fault(fault_step, fault):
    taken, write = [], os.write

    def counted(name, function):
        def step(*arguments, **options):
            taken.append("report" if name == "write" and arguments[0] in (1, 2) else name)
            if not fault_step:
                write(2, f"\nSTEP {taken[-1]}\n".encode())
            if len(taken) == fault_step:
                exec(fault)
            return function(*arguments, **options)

        return step

    for name in STEPS:
        setattr(os, name, counted(name, getattr(os, name)))
    sys.path[0] = os.path.dirname(sys.argv[0])
    runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    _, fault_step, fault, *sys.argv = sys.argv
    _run_with_fault(int(fault_step), fault)
