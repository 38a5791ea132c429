"""What the hook adds to a tool call under the real client. A measurement, not a test: run.sh hook_latency"""

import statistics
import time

from mock_api import bash

import test_hook

CALLS = 41
DENY_RULES = {"none": [], "a shell rule": [test_hook.RULE], "a path rule": [test_hook.REFUSALS["path"][0]]}


class Latency(test_hook.HookTest):
    def seconds_a_call(self, model_delay):
        """The median time from one request to the next, with one `echo` between them."""
        arrivals = []

        def step():
            arrivals.append(time.monotonic())
            return [model_delay, bash("echo hello")]

        self.claude([step] * CALLS)
        self.assertEqual(len(arrivals), CALLS)
        return statistics.median(later - earlier for earlier, later in zip(arrivals, arrivals[1:]))

    def runTest(self):
        print("| The model takes | Deny rules | Seconds added |\n|---|---|--:|")
        for model_delay in (0, 0.15):
            self.install(hook=False)
            without = self.seconds_a_call(model_delay)
            for name, rules in DENY_RULES.items():
                self.install(*rules)
                print(f"| {model_delay} s | {name} | {self.seconds_a_call(model_delay) - without:.3f} |")
