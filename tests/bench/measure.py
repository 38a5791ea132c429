"""Time whole processes side by side. Run as a program, this is the small parent that starts and watches one."""

import json
import os
import sys
import time

GIVE_UP_SECONDS = 60


class Job:
    """`answer` turns standard output into what all jobs of a row must agree on. `before` runs untimed, each time."""

    def __init__(self, label, *command, answer=None, exit_code=0, before=None, stdin=os.devnull, cpu_only=False):
        self.label, self.command, self.stdin = label, [str(word) for word in command], str(stdin)
        self.answer, self.exit_code, self.before, self.cpu_only = answer, exit_code, before, cpu_only
        self.runs, self.megabytes, self.gave_up = [], 0, False

    def run(self, watch_memory=False):
        import subprocess

        if self.before:
            self.before()
        # A child inherits its parent's peak memory, so the parent must be small.
        watcher = [sys.executable, "-S", __file__, str(int(watch_memory)), self.stdin, *self.command]
        run = json.loads(subprocess.run(watcher, check=True, stdout=subprocess.PIPE).stdout)
        self.gave_up = run["wall"] >= GIVE_UP_SECONDS
        if not self.gave_up and run["exit"] != self.exit_code:
            with open("stderr", errors="replace") as stderr:
                sys.exit(f"{self.label}: exit {run['exit']}\n{stderr.read()[-2000:]}")
        self.megabytes = max(self.megabytes, run["megabytes"])
        return run

    def fastest(self, key):
        """A shared machine only ever adds time, and may halve its speed for seconds on end."""
        return min(run[key] for run in self.runs)


def compare(work, *jobs):
    """Check that the jobs agree, time them in turns, and print a row for each. The first job is ours."""
    answers, first_runs = {}, {}
    for job in jobs:
        first_runs[job] = job.run(watch_memory=True)
        if job.answer and not job.gave_up:
            with open("stdout", "rb") as stdout:
                answers[job.label] = job.answer(stdout.read())
    if any(answer != next(iter(answers.values())) for answer in answers.values()):
        sys.exit(f"{work}: the answers differ: {str(answers)[:2000]}")
    finishing = [job for job in jobs if not job.gave_up]
    slowest = max(first_runs[job]["wall"] for job in finishing)
    for _ in range(31 if slowest < 0.3 else 9 if slowest < 3 else 5 if slowest < 20 else 3):
        for job in finishing:
            job.runs.append(job.run())
    ours = jobs[0]
    key = "cpu" if ours.cpu_only else "wall"
    for job in jobs:
        seconds = GIVE_UP_SECONDS if job.gave_up else job.fastest(key)
        over, ratio = "over " * job.gave_up, seconds / ours.fastest(key)
        beside = f"we are {over}{ratio:,.1f}x as fast" if ratio >= 1 else f"we take {1 / ratio:.1f}x"
        times = ["stopped", ""] if job.gave_up else [f"{1000 * job.fastest(k):,.0f}" for k in ("wall", "cpu")]
        cells = [work if job is ours else "", job.label, *times, f"{job.megabytes:,.0f}", "" if job is ours else beside]
        print("| " + " | ".join(cells) + " |", flush=True)


def _megabytes_of_tree(pid):
    """Proportional set size, so that pages which workers share are counted once."""
    try:
        with open(f"/proc/{pid}/smaps_rollup") as rollup, open(f"/proc/{pid}/task/{pid}/children") as children:
            own = next(int(line.split()[1]) for line in rollup if line.startswith("Pss:")) / 1024
            return own + sum(map(_megabytes_of_tree, children.read().split()))
    except (OSError, StopIteration):
        return 0


def _watch(watch_memory, stdin, command):
    import signal

    write = os.O_WRONLY | os.O_CREAT | os.O_TRUNC
    streams = [(0, stdin, os.O_RDONLY), (1, "stdout", write), (2, "stderr", write)]
    actions = [(os.POSIX_SPAWN_OPEN, *stream, 0o600) for stream in streams]
    for name in ("stdout", "stderr"):  # freeing a large earlier output is not the job's work
        open(name, "w").close()
    start, peak = time.perf_counter(), 0
    pid = os.posix_spawnp(command[0], command, os.environ, file_actions=actions)
    signal.signal(signal.SIGALRM, lambda *_: os.kill(pid, signal.SIGKILL))
    signal.alarm(GIVE_UP_SECONDS)
    while not (ended := os.wait4(pid, os.WNOHANG if watch_memory else 0))[0]:
        peak = max(peak, _megabytes_of_tree(pid))
        time.sleep(0.02)
    wall, (_, status, usage) = time.perf_counter() - start, ended
    run = {"wall": wall, "cpu": usage.ru_utime + usage.ru_stime, "megabytes": max(peak, usage.ru_maxrss / 1024)}
    print(json.dumps({**run, "exit": os.waitstatus_to_exitcode(status)}))


if __name__ == "__main__":
    _watch(sys.argv[1] == "1", sys.argv[2], sys.argv[3:])
