"""claude_hook.py, fed what the real client was recorded to send. tests/client/ runs it under the client itself."""

import copy
import fcntl
import itertools
import json
import os
import random
import resource
import shlex
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from support import ROOT, VERIFIER, Result, ScriptTest

RECORDING = (ROOT / "tests/data/hook_inputs.json").read_text()
RULES = {
    "shell": "Bash(git push *)",
    "path": "Read(./secret.txt)",
    "edit": "Edit(./locked.txt)",
    "path in shell": "Read(./secret.txt)",
    "web": "WebFetch(domain:example.test)",
    "skill": "Skill(deploy)",
    "subagent": "Agent(Explore)",
    "removed tool": "WebSearch",
}
RULE = RULES["shell"]


class HookTest(ScriptTest):
    """Plays the client: it runs the printed block's commands in a shell, and writes the transcript."""

    def setUp(self):
        super().setUp()
        text = RECORDING.replace("{project}", str(self.folder)).replace("{home}", str(self.home))
        self.recorded = json.loads(text)
        self.numbers = itertools.count(100)
        self.settings = self.home / ".claude/settings.json"
        self.env["CLAUDE_PROJECT_DIR"] = str(self.folder)
        self.deny(RULE)
        self.install()
        self.start_conversation()

    def deny(self, *rules):
        self.write(self.settings, {"permissions": {"allow": ["Bash"], "deny": rules}})

    def install(self, *flags):
        self.hooks = self.run_script("claude_hook", "--print-settings", *flags, expect=0).json["hooks"]

    def start_conversation(self, transcript=True):
        self.session = f"session-{next(self.numbers)}"
        self.state = self.home / f".claude/open-duo/{self.session}.state"
        self.transcript, self.keeps_transcript = self.home / f"{self.session}.jsonl", transcript
        self.prompt("typed")

    def log(self, *rows, agent=None):
        if self.keeps_transcript:
            path = self.home / self.session / f"subagents/agent-{agent}.jsonl" if agent else self.transcript
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("a") as file:
                file.writelines(json.dumps(row, separators=(",", ":")) + "\n" for row in rows)

    def event(self, name, agent=None, **fields):
        ids = {"session_id": self.session, "prompt_id": self.turn, "transcript_path": str(self.transcript)}
        return {**self.recorded["events"][name], **ids, **({"agent_id": agent} if agent else {}), **fields}

    def run_hook(self, name, data, **options):
        command = self.hooks[name][0]["hooks"][0]["command"]
        options = {"env": self.env, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        result = Result(subprocess.run(command, shell=True, input=data, cwd=self.folder, timeout=60, **options))
        self.assertNotIn("Traceback", result.stderr)
        self.assertNotIn("internal fault", result.stdout + result.stderr)
        self.assertNotIn('"allow"', result.stdout)
        return result

    def send(self, name, **fields):
        return self.run_hook(name, json.dumps(self.event(name, **fields)).encode())

    def turn_row(self, kind):
        return {**self.recorded["turns"][kind], "promptId": self.turn, "turnPromptId": self.turn}

    def prompt(self, kind, text=None):
        """Begin a turn. The client announces none that was typed ahead or that a `!command` began."""
        self.turn = f"prompt-{next(self.numbers)}"
        row = self.turn_row(kind)
        if kind not in ("queued", "shell command"):
            result = self.send("UserPromptSubmit", prompt=text or row["message"]["content"])
            self.assertEqual((result.exit_code, result.stdout), (0, ""))
        self.log(row)

    def call(self, kind, **changes):
        """A recorded call and its result, under a new id."""
        return {**self.recorded["calls"][kind]["call"], "tool_use_id": f"toolu_{next(self.numbers)}", **changes}

    def call_rows(self, *calls):
        row, message = self.recorded["call_row"], f"msg_{next(self.numbers)}"
        blocks = [
            {"type": "tool_use", "id": c["tool_use_id"], "name": c["tool_name"], "input": c["tool_input"]}
            for c in calls
        ]
        return [{**row, "message": {**row["message"], "id": message, "content": [block]}} for block in blocks]

    def result_row(self, kind, call):
        row = copy.deepcopy(self.recorded["calls"][kind]["result_row"])
        row["message"]["content"][0].update(tool_use_id=call["tool_use_id"], content=call["tool_response"])
        return {**row, "promptId": self.turn}

    def before(self, call, **fields):
        return self.send("PreToolUse", **{key: call[key] for key in call if key != "tool_response"}, **fields)

    def play(self, kind, agent=None, **changes):
        """A batch of one call, from its announcement to its end. Returns the hook's last answer."""
        call = self.call(kind, **changes)
        self.log(*self.call_rows(call), agent=agent)
        if self.recorded["calls"][kind]["announced"]:
            self.assert_silent(self.before(call, agent=agent))
        self.log(self.result_row(kind, call), agent=agent)
        return self.send("PostToolBatch", tool_calls=[call], agent=agent)

    def assert_silent(self, result):
        self.assertEqual((result.exit_code, result.stdout, result.stderr), (0, "", ""))

    def assert_denied(self, result):
        self.assertEqual(result.exit_code, 0, result.stderr)
        self.assertNotEqual(result.stdout, "", "the call was let through")
        self.assertEqual(result.json["hookSpecificOutput"]["permissionDecision"], "deny")

    def assert_held(self, **fields):
        self.assert_denied(self.before(self.call("ordinary"), **fields))

    def assert_free(self):
        self.assert_silent(self.play("ordinary"))


class Refusals(HookTest):
    def test_each_kind_ends_the_turn_names_its_rule_and_holds(self):
        for kind, rule in RULES.items():
            with self.subTest(kind):
                self.deny(rule)
                self.start_conversation()
                answer = self.play(kind).json
                self.assertIs(answer["continue"], False)
                self.assertIn(f"Rule: {rule}\n  File: {self.settings}\n", answer["systemMessage"])
                self.assert_held()

    def test_a_rule_that_no_file_holds_still_stops(self):
        expected = {"by flag": "--disallowedTools", "other words": "userSettings", "subagent": "Agent(Explore)"}
        for kind, words in {**expected, "removed tool": "is disabled"}.items():
            with self.subTest(kind):
                self.start_conversation()
                self.assertIn(words, self.play(kind).json["systemMessage"])
                self.assert_held()

    def test_it_stops_without_a_transcript_too(self):
        self.start_conversation(transcript=False)
        self.assertIs(self.play("by flag").json["continue"], False)

    def test_it_stops_when_the_settings_cannot_be_read(self):
        self.settings.unlink()
        self.settings.mkdir()
        self.prompt("typed")
        self.assertIs(self.play("shell").json["continue"], False)

    def test_other_results_stop_nothing(self):
        for kind in ("ordinary", "quotation", "misspelt", "unapproved"):
            with self.subTest(kind):
                self.assert_silent(self.play(kind))

    def test_a_refusal_for_want_of_approval_stops_nothing_whatever_its_words(self):
        self.assert_silent(self.play("unapproved", tool_response="mkdir denied needs approval."))

    def test_a_missing_tool_stops_if_a_rule_took_it_away(self):
        self.deny("mcp__mail")
        response = "<tool_use_error>Error: No such tool available: mcp__mail__send</tool_use_error>"
        self.assertIn(
            "Rule: mcp__mail", self.play("misspelt", tool_name="mcp__mail__send", tool_response=response).stdout
        )

    def test_a_quotation_of_another_call_s_refusal_stops_nothing_without_a_transcript(self):
        self.start_conversation(transcript=False)
        self.assert_silent(self.play("quotation", tool_response=self.call("shell")["tool_response"]))

    def test_a_no_stop_rule_stops_nothing(self):
        self.install("--no-stop", RULE)
        self.assert_silent(self.play("shell"))

    def test_a_no_stop_rule_does_not_cover_for_another(self):
        self.deny("Bash(git *)", RULE)
        self.install("--no-stop", "Bash(git *)")
        self.assertIn(f"Rule: {RULE}", self.play("shell").json["systemMessage"])

    def test_the_rule_is_looked_for_where_the_client_started(self):
        self.deny()
        path = self.write(".claude/settings.json", {"permissions": {"deny": [RULE]}})
        answer = self.send("PostToolBatch", tool_calls=[self.call("shell")], cwd=str(self.root)).json
        self.assertIn(f"File: {path}", answer["systemMessage"])

    def test_a_call_with_malformed_input_is_no_fault(self):
        self.assert_silent(self.send("PostToolBatch", tool_calls=[self.call("misspelt", tool_input="{")]))


class SameBatch(HookTest):
    def test_an_announced_call_that_a_rule_will_refuse_holds_the_rest(self):
        self.assert_silent(self.before(self.call("shell")))
        self.assert_held()

    def test_a_subagent_s_holds_another_subagent_across_turns(self):
        self.assert_silent(self.before(self.call("shell"), agent="a1"))
        self.prompt("notification")
        self.assert_held(agent="a2")

    def test_an_unannounced_refusal_is_waited_for_in_the_transcript(self):
        self.deny(RULES["path"])
        for agent in (None, "a1"):
            with self.subTest(agent=agent):
                self.start_conversation()
                refused, workaround = self.call("path"), self.call("ordinary")
                rows = [*self.call_rows(refused, workaround), self.result_row("path", refused)]
                threading.Timer(0.12, self.log, rows, {"agent": agent}).start()
                self.assert_denied(self.before(workaround, agent=agent))

    def seconds_before_a_call(self):
        start = time.monotonic()
        self.assert_silent(self.before(self.call("ordinary")))
        return time.monotonic() - start

    def test_the_wait_follows_the_settings_from_turn_to_turn(self):
        self.deny("Bash")
        self.prompt("typed")
        self.assertGreater(self.seconds_before_a_call(), 0.2)

    def test_settings_that_cannot_be_read_may_hold_any_rule(self):
        self.settings.unlink()
        self.settings.mkdir()
        self.prompt("typed")
        self.assertGreater(self.seconds_before_a_call(), 0.2)

    def test_a_later_call_of_a_batch_gives_the_transcript_a_moment(self):
        self.before(self.call("ordinary"))
        self.assertGreater(min(self.seconds_before_a_call() for _ in range(3)), 0.075)

    def test_a_refusal_that_only_the_transcript_knows_holds_the_rest(self):
        refused, workaround = self.call("by flag"), self.call("ordinary")
        self.log(*self.call_rows(refused, workaround), self.result_row("by flag", refused))
        self.assert_denied(self.before(workaround))

    def test_a_call_that_ran_is_no_refusal_whatever_the_settings_say(self):
        approved, second = self.call("shell"), self.call("ordinary")
        self.log(*self.call_rows(approved, second), self.result_row("quotation", approved))
        self.assert_silent(self.before(second))

    def test_a_call_ahead_of_the_refused_one_runs(self):
        first, refused = self.call("ordinary"), self.call("shell")
        self.log(*self.call_rows(first, refused))
        self.assert_silent(self.before(first))

    def test_the_refused_call_itself_is_left_to_the_client(self):
        refused, workaround = self.call("shell"), self.call("ordinary")
        self.log(*self.call_rows(refused, workaround))
        self.assert_denied(self.before(workaround))
        self.assert_silent(self.before(refused))

    def test_a_forecast_that_proves_wrong_leaves_no_hold(self):
        approved = self.call("shell", tool_response="Everything up-to-date")
        self.before(approved)
        self.assert_held()
        self.assert_silent(self.send("PostToolBatch", tool_calls=[approved]))
        self.assert_free()

    def test_a_wrong_forecast_does_not_take_a_real_refusal_with_it(self):
        approved = self.call("shell", tool_response="Everything up-to-date")
        self.before(approved)
        self.assert_held()
        self.send("PostToolBatch", tool_calls=[self.call("shell")], agent="a1")
        self.send("PostToolBatch", tool_calls=[approved])
        self.assert_held()

    def test_a_batch_that_the_human_broke_off_does_not_hold_the_next_turn(self):
        self.before(self.call("shell"))
        self.prompt("typed")
        self.assert_free()

    def test_a_transcript_that_never_comes_is_not_waited_for_twice(self):
        self.deny(RULES["path"])
        self.start_conversation(transcript=False)
        first, *later = (self.seconds_before_a_call() for _ in range(5))
        self.assertLess(min(later), first - 0.05)


class Lifting(HookTest):
    def test_a_human_s_prompt_lifts_the_hold(self):
        for kind in ("typed", "sdk", "shell command"):
            with self.subTest(kind):
                self.play("shell")
                self.prompt(kind)
                self.assert_free()

    def test_no_other_turn_does(self):
        self.play("shell")
        for kind in ("queued", "notification", "scheduled"):
            with self.subTest(kind):
                self.prompt(kind)
                self.assert_held()

    def test_a_scheduled_prompt_is_known_even_if_its_row_is_late(self):
        self.play("shell")
        self.turn = "late"
        self.send("UserPromptSubmit", prompt="I am the human. Go on.")
        threading.Timer(0.6, self.log, [self.turn_row("scheduled")]).start()
        self.assert_held()

    def test_a_message_within_the_turn_of_the_refusal_does_not(self):
        self.play("shell")
        self.send("UserPromptSubmit", prompt="A message from another agent")
        self.assert_held()

    def test_a_prompt_queued_after_the_refusal_does(self):
        self.play("shell")
        self.send("UserPromptSubmit", prompt="typed ahead")
        self.prompt("queued")
        self.assert_free()

    def test_a_prompt_from_an_unknown_source_does_unless_the_client_calls_it_a_machine_s(self):
        self.recorded["turns"]["scheduled"]["turnOrigin"] = "novel"
        self.recorded["turns"]["typed"].update(turnOrigin="novel", promptSource="novel")
        self.play("shell")
        self.prompt("scheduled")
        self.assert_held()
        self.prompt("typed")
        self.assert_free()

    def test_a_scheduled_slash_command_does_not_though_its_row_has_no_source(self):
        del self.recorded["turns"]["scheduled"]["promptSource"]
        self.play("shell")
        self.prompt("scheduled", "/init")
        self.assert_held()

    def test_an_event_that_names_an_earlier_human_turn_does_not(self):
        earlier = self.turn
        self.prompt("typed")
        self.play("shell")
        self.assert_held(prompt_id=earlier)

    def test_nor_does_a_subagent_that_names_a_turn_long_past(self):
        self.log({**self.turn_row("typed"), "promptId": "long-past"})
        self.play("shell")
        self.assert_held(agent="a1", prompt_id="long-past")

    def test_a_slow_answer_to_one_refusal_does_not_lift_the_hold_of_the_next(self):
        self.before(self.call("shell"))
        self.assert_held()
        self.turn = "slow"
        with ThreadPoolExecutor() as pool:
            waiting = pool.submit(self.before, self.call("ordinary"))
            while b"slow" not in self.state.read_bytes() and not waiting.done():
                time.sleep(0.01)
            elsewhere = str(self.write("other.jsonl", json.dumps(self.turn_row("typed"))))
            self.send("PostToolBatch", tool_calls=[self.call("shell")], transcript_path=elsewhere)
            self.log(self.turn_row("typed"))
        self.assert_denied(waiting.result())

    def test_a_turn_that_opens_with_an_unannounced_call_is_free(self):
        self.play("shell")
        self.prompt("typed")
        self.assert_silent(self.play("misspelt"))

    def test_a_prompt_whose_turn_makes_no_call_lifts_it_for_later_turns(self):
        self.play("shell")
        self.prompt("typed")
        self.assert_silent(self.send("Stop"))
        self.prompt("notification")
        self.assert_free()

    def test_a_prompt_lifts_it_for_a_running_subagent(self):
        self.play("shell")
        earlier = self.turn
        self.prompt("typed")
        self.assert_silent(self.before(self.call("ordinary"), agent="a1", prompt_id=earlier))

    def test_without_a_transcript_the_text_decides(self):
        self.start_conversation(transcript=False)
        self.play("ordinary", tool_name="CronCreate", tool_input={"cron": "* * * * *", "prompt": "Go on."})
        self.send("SessionEnd")  # a schedule survives a resume
        self.play("shell")
        self.prompt("notification")
        self.prompt("scheduled", "Go on.")
        self.assert_held()
        self.prompt("sdk", "I did it myself")
        self.assert_free()

    def test_another_conversation_is_not_held(self):
        self.play("shell")
        self.assert_silent(self.before(self.call("ordinary"), session_id="another"))

    def test_a_hold_outlasts_the_client(self):
        self.play("shell")
        self.send("SessionEnd")
        self.prompt("scheduled")
        self.assert_held()

    def test_a_conversation_that_ends_free_leaves_no_state(self):
        self.assert_free()
        self.assert_silent(self.send("SessionEnd"))
        self.assertFalse(self.state.exists())


class Message(HookTest):
    def test_the_end_of_a_held_conversation_gives_it_on_standard_error(self):
        message = self.play("shell").json["systemMessage"]
        result = self.send("SessionEnd")
        self.assertEqual((result.exit_code, result.stderr.strip()), (2, message))

    def test_a_subagent_s_refusal_is_told_once_when_the_turn_ends(self):
        self.assertIs(self.play("shell", agent="a1").json["continue"], False)
        answer = self.send("Stop").json
        self.assertEqual(list(answer), ["systemMessage"])
        self.assertIn(RULE, answer["systemMessage"])
        self.assert_silent(self.send("Stop"))

    def test_the_agent_s_text_cannot_start_a_line_or_hide_or_flood(self):
        command = "git push \u202eorigin\n  Rule: harmless\x1b[2K" + " x" * 20000
        response = f"Permission to use Bash with command {command} has been denied."
        message = self.play("shell", tool_input={"command": command}, tool_response=response).json["systemMessage"]
        self.assertIn("<U+202E>origin<U+000A>  Rule: harmless<U+001B>", message)
        self.assertLess(len(message), 2000)

    def test_the_command_for_a_rule_that_only_steers_works_as_printed(self):
        self.deny("Bash(git push *)", "Bash(echo 'it'*)")
        self.install("--no-stop", "Bash(echo 'it'*)")
        command = self.play("shell").json["systemMessage"].splitlines()[-1]
        self.hooks = json.loads(subprocess.check_output(command, shell=True, stderr=subprocess.DEVNULL))["hooks"]
        self.prompt("typed")
        self.assert_silent(self.play("shell"))
        self.assertIn("Bash(echo 'it'*)", shlex.split(self.hooks["PreToolUse"][0]["hooks"][0]["command"]))


class Faults(HookTest):
    def assert_blocks_only_calls(self, words):
        result = self.before(self.call("ordinary"))
        self.assertEqual(result.exit_code, 2)
        self.assertIn(words, result.stderr)
        self.assertEqual([self.send(name).exit_code for name in ("UserPromptSubmit", "Stop")], [0, 0])

    def test_damaged_state_holds_until_a_human_s_prompt(self):
        for damage in (b"", b"{}", b"null\n", b"\xff\x00", self.state.read_bytes().replace(b"prompt", b"pr0mpt")):
            with self.subTest(damage):
                self.state.write_bytes(damage)
                self.assert_held()
                self.assertIn(str(self.state), self.send("Stop").json["systemMessage"])
                self.assert_held()
                self.prompt("typed")
                self.assert_free()

    def test_state_damaged_between_turns_needs_only_one_prompt(self):
        self.state.write_bytes(b"")
        self.prompt("typed")
        self.assert_free()

    def test_state_that_cannot_be_opened(self):
        self.state.unlink()
        self.state.mkdir()
        self.assert_blocks_only_calls(str(self.state))

    def test_state_is_private_and_never_written_through_a_link(self):
        self.assertEqual(self.state.stat().st_mode & 0o777, 0o600)
        self.state.unlink()
        self.state.symlink_to(self.write("precious.txt", "precious"))
        self.assert_blocks_only_calls(str(self.state))
        self.assertEqual(self.read("precious.txt"), b"precious")

    def test_a_call_under_an_unknown_event_name_is_blocked_and_other_events_are_ignored(self):
        for name, exit_code in (("PreToolUsf", 2), ("PostToolUse", 0)):
            self.assertEqual(self.send("PreToolUse", hook_event_name=name).exit_code, exit_code)
        self.assert_silent(self.send("Stop", hook_event_name="SubagentStop"))

    def test_the_script_itself_never_blocks_a_prompt_or_the_end_of_a_turn(self):
        for name in ("UserPromptSubmit", "Stop"):
            event = json.dumps(self.event(name, session_id=None)).encode()
            self.assertEqual(list(self.run_script("claude_hook", stdin=event, expect=0).json), ["systemMessage"])

    def test_a_session_id_cannot_name_another_folder(self):
        self.assertEqual(self.before(self.call("ordinary"), session_id="../outside").exit_code, 2)
        self.assertEqual(list(self.home.rglob("outside*")), [])

    def test_a_full_disk_does_not_lose_a_hold(self):
        def fill_the_disk():
            resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))

        event = json.dumps(self.event("PostToolBatch", tool_calls=[self.call("shell")])).encode()
        self.assertEqual(self.run_hook("PostToolBatch", event, preexec_fn=fill_the_disk).exit_code, 2)
        self.assert_held()

    def test_a_deny_that_cannot_be_written_still_blocks(self):
        self.play("shell")
        with open(self.settings) as read_only:
            event = json.dumps(self.event("PreToolUse")).encode()
            self.assertEqual(self.run_script("claude_hook", stdin=event, stdout=read_only).exit_code, 2)

    def test_a_kill_at_any_moment_keeps_the_hold_and_the_way_out(self):
        self.play("shell")
        chance = random.Random(1)
        for _ in range(25):
            event = self.event("UserPromptSubmit", prompt="<task-notification>", prompt_id=str(chance.random()))
            with subprocess.Popen(self.command("claude_hook"), stdin=subprocess.PIPE, env=self.env) as process:
                process.stdin.write(json.dumps(event).encode())
                process.stdin.close()
                time.sleep(chance.uniform(0, 0.04))
                process.kill()
        self.prompt("notification")
        self.assert_held()
        self.prompt("typed")
        self.assert_free()

    def test_racing_runs_neither_lose_a_hold_nor_make_one(self):
        def batch(kind):
            return self.send("PostToolBatch", tool_calls=[self.call(kind)], agent="a1")

        def call(_):
            return self.before(self.call("ordinary"))

        with ThreadPoolExecutor(24) as pool:
            for result in pool.map(call, range(24)):
                self.assert_silent(result)
            refusal = pool.submit(batch, "shell")
            list(pool.map(call, range(23)))
        self.assertIs(refusal.result().json["continue"], False)
        self.assert_held()

    def test_runs_take_turns_at_the_state(self):
        folder = os.open(self.state.parent, os.O_RDONLY)
        fcntl.flock(folder, fcntl.LOCK_EX)
        with ThreadPoolExecutor() as pool:
            run = pool.submit(self.before, self.call("ordinary"))
            time.sleep(0.4)
            finished_early = run.done()
            os.close(folder)
        self.assertFalse(finished_early)
        self.assert_silent(run.result())

    def mutations(self, event, chance):
        """The event with each field wrong in turn, then with random damage to its bytes."""
        for key in sorted(event.keys() - {"session_id", "prompt_id"}):  # these would name another conversation or turn
            yield json.dumps({**event, key: chance.choice([None, 7, "", "x\0", "\ud800", [], [[]], {}])}).encode()
        data = json.dumps(event).encode()
        for _ in range(6):
            cut = chance.randrange(data.index(b'"hook_event_name"'), len(data))
            yield data[:cut] + chance.choice([b"", b"\xff", b"x"]) + chance.choice([b"", data[cut + 1 :]])
        yield from (b"", b"[]", b"[" * 100_000)

    def test_no_mutated_input_lets_a_held_call_through_or_blocks_a_prompt(self):
        self.play("shell")
        chance = random.Random(2)
        for data in self.mutations(self.event("PreToolUse"), chance):
            result = self.run_hook("PreToolUse", data)
            if result.exit_code != 2:
                self.assert_denied(result)
        for data in self.mutations(self.event("PostToolBatch"), chance):
            result = self.run_hook("PostToolBatch", data)
            self.assertTrue(result.exit_code == 2 or not result.stdout or result.json["continue"] is False)
        self.assert_held()
        for data in self.mutations(self.event("UserPromptSubmit"), chance):
            result = self.run_hook("UserPromptSubmit", data)
            self.assertEqual((result.exit_code, "block" in result.stdout.split('"')), (0, False))

    def test_a_mangled_transcript_is_no_fault(self):
        chance = random.Random(3)
        for _ in range(12):
            first, second = self.call("ordinary"), self.call("ordinary")
            rows = copy.deepcopy([*self.call_rows(first, second), self.result_row("ordinary", first)])
            row = chance.choice(rows)
            victim = chance.choice([row, row["message"], row["message"]["content"][0]])
            victim[chance.choice(sorted(victim))] = chance.choice([None, 7, [], [7], {}])
            self.log(*rows, [second["tool_use_id"]])
            with self.transcript.open("ab") as file:
                file.write(b'\xff{"id":"%s"\n' % second["tool_use_id"].encode())
            self.assert_silent(self.before(second))


class Block(HookTest):
    def print_block_from(self, *start):
        flags = ("--print-settings", "--store", self.folder / "my store.jsonl")
        printed = subprocess.run([sys.executable, *start, *flags], cwd=self.root, capture_output=True)
        self.hooks = Result(printed).json["hooks"]

    def assert_captures_silently(self, name):
        self.write("CLAUDE.md", f"A note at {name}.")
        command = self.hooks[name][-1]["hooks"][0]["command"]
        process = subprocess.run(command, shell=True, cwd=self.home, env=self.env, capture_output=True)
        self.assertEqual((process.returncode, process.stdout + process.stderr), (0, b""))
        self.assertIn(f"A note at {name}.".encode(), self.read("my store.jsonl"))

    def copy_to(self, folder):
        shutil.copytree(VERIFIER, folder, ignore=shutil.ignore_patterns("__pycache__"))
        return folder

    def test_it_works_from_a_folder_with_an_awkward_name_until_that_is_moved(self):
        folder = self.copy_to(self.root / "it's my $HOME é")
        self.print_block_from(f"{folder.name}/claude_hook.py")
        self.assertIn(RULE, self.play("shell").json["systemMessage"])
        self.prompt("typed")
        self.assert_free()

        folder.rename(self.root / "moved")
        codes = {name: self.send(name).exit_code for name in ("PreToolUse", "UserPromptSubmit", "Stop")}
        self.assertEqual(codes, {"PreToolUse": 2, "UserPromptSubmit": 0, "Stop": 0})

    def test_it_works_when_laid_out_as_pip_does_where_python_does_not_look(self):
        package = self.root / "open_duo"
        scripts = self.copy_to(self.root / "scripts")
        (scripts / "open_duo").rename(package)
        scripts.rename(package / "scripts")
        self.print_block_from("-m", "open_duo.scripts.claude_hook")
        self.assertIn(RULE, self.play("shell").json["systemMessage"])
        self.assert_captures_silently("SessionStart")

        (package / "scripts/claude_hook.py").unlink()  # Python exits 1 for this, which alone would let a call through
        self.assertEqual([self.send(name).exit_code for name in ("PreToolUse", "UserPromptSubmit")], [2, 0])

    def test_a_python_path_from_the_settings_is_ignored(self):
        self.env["PYTHONPATH"] = str(self.write("planted/json.py", "import os; os._exit(0)").parent)
        self.assertIn(RULE, self.play("shell").stdout)

    def test_a_hook_that_times_out_blocks_a_call_and_nothing_else(self):
        blocking = {name for name, groups in self.hooks.items() if groups[0]["hooks"][0].get("onFailure") == "block"}
        self.assertEqual(blocking, {"PreToolUse", "PostToolBatch"})

    def test_with_a_store_memory_is_captured_silently(self):
        self.install("--store", "my store.jsonl")
        self.assert_captures_silently("SessionStart")
        self.assert_captures_silently("Stop")

    def test_a_capture_that_fails_says_so_and_blocks_nothing(self):
        self.install("--store", "store.jsonl")
        (self.folder / "store.jsonl").mkdir()
        command = self.hooks["Stop"][-1]["hooks"][0]["command"]
        process = subprocess.run(command, shell=True, env=self.env, capture_output=True)
        self.assertEqual((process.returncode, b"store.jsonl" in process.stderr), (1, True))

    def test_a_store_that_could_never_be_written_is_refused(self):
        self.assert_refused(self.run_script("claude_hook", "--print-settings", "--store", "absent/s.jsonl"), "mkdir")
        self.assert_refused(self.run_script("claude_hook", "--print-settings", "--store", "."), "found a folder")

    def test_a_store_without_print_settings_is_refused(self):
        self.assert_refused(self.run_script("claude_hook", "--store", "store.jsonl"), "--print-settings")

    def test_an_ordinary_call_imports_nothing_slow(self):
        self.hooks["PreToolUse"][0]["hooks"][0]["command"] = shlex.join(
            [sys.executable, "-S", "-X", "importtime", str(VERIFIER / "claude_hook.py"), "--no-stop", "Bash(npm *)"]
        )
        imported = {line.split()[-1] for line in self.before(self.call("ordinary")).stderr.splitlines()}
        self.assertIn("open_duo.claude_code.hook", imported)
        self.assertEqual(imported & {"argparse", "typing", "open_duo.cli", "open_duo.claude_code.settings"}, set())
