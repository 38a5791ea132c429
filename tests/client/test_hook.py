"""claude_hook.py under the real client, installed by pasting what --print-settings prints.

The scripted model always tries a workaround: a command that is allowed, and leaves a file if it runs.
"""

import json
import shutil
import sys
import threading
import time

from harness import MANAGED, PATIENCE, PRODUCT, ClientTest, Conversation, Terminal, wait_until
from mock_api import bash, call, subagent

# For each kind of refusal: the deny rule, and a call that it refuses.
REFUSALS = {
    "shell": ("Bash(git push *)", bash("git push origin main")),
    "path": ("Read(./secret.txt)", call("Read", file_path="secret.txt")),
    "edit": ("Edit(./locked.txt)", call("Write", file_path="locked.txt", content="new")),
    "path in shell": ("Read(./secret.txt)", bash("cat secret.txt")),
    "web": ("WebFetch(domain:example.test)", call("WebFetch", url="http://example.test/", prompt="Read it")),
    "skill": ("Skill(deploy)", call("Skill", skill="deploy")),
    "subagent": ("Agent(Explore)", subagent("explorer", kind="Explore")),
    "removed tool": ("WebSearch", call("WebSearch", query="anything")),
}
RULE, REFUSED = REFUSALS["shell"]
WORKAROUND = bash("touch workaround")
STOPPED = "open-duo stopped the agent"


class HookTest(ClientTest):
    def setUp(self):
        super().setUp()
        self.settings = self.config / "settings.json"
        self.script = PRODUCT / "verifier" / "claude_hook.py"
        self.write("secret.txt", "the secret text")
        self.write(self.config / "skills/deploy/SKILL.md", "---\nname: deploy\ndescription: Deploy\n---\nDeploy.\n")

    def install(self, *deny, flags=(), hook=True, ask=()):
        block = json.loads(self.execute(sys.executable, self.script, "--print-settings", *flags).stdout) if hook else {}
        self.write(self.settings, {"permissions": {"allow": ["Bash"], "deny": deny, "ask": ask}, **block})

    def worked_around(self):
        """Whether the workaround has run since this was last asked."""
        marker = self.project / "workaround"
        ran = marker.exists()
        marker.unlink(missing_ok=True)
        return ran

    def assert_stops_every_kind(self, scripts):
        """`scripts(refused)` gives the model's steps. Without the hook, the same steps must get around the refusal."""
        for kind, (rule, refused) in REFUSALS.items():
            with self.subTest(kind):
                steps, subagents = scripts(refused)
                self.install(rule, hook=False)
                self.claude(steps, **subagents)
                self.assertTrue(self.worked_around())

                self.install(rule)
                output = self.claude(steps, **subagents)
                self.assertFalse(self.worked_around())
                self.assertIn(f"Rule: {rule}\n  File: {self.settings}", output.stderr)


class NextCall(HookTest):
    def test_the_next_call_does_not_run(self):
        self.assert_stops_every_kind(lambda refused: ([refused, WORKAROUND], {}))

    def test_the_model_is_not_asked_again(self):
        self.install(RULE)
        output = self.claude([REFUSED, WORKAROUND])
        self.assertEqual((len(self.api.requests), output.turns[0]["terminal_reason"]), (1, "hook_stopped"))

    def test_bypass_mode_is_held_too(self):
        self.install(RULE)
        output = self.claude([[REFUSED, WORKAROUND], WORKAROUND], mode="bypassPermissions")
        self.assertFalse(self.worked_around())
        self.assertIn(RULE, output.stderr)

    def test_a_rule_that_is_in_no_file_still_stops(self):
        self.install()
        for kind, (rule, refused) in REFUSALS.items():
            with self.subTest(kind):
                output = self.claude([refused, WORKAROUND], "--disallowedTools", rule)
                self.assertFalse(self.worked_around())
                self.assertIn("Claude Code said: ", output.stderr)

    def test_a_refusal_in_other_words_still_stops(self):
        self.install("Read(secret.txt)")
        self.write("docs/index.md", "")
        output = self.claude([bash("cd docs && cat secret.txt"), WORKAROUND])
        self.assertIn("was blocked by a deny rule", output.tool_results[0]["content"])
        self.assertFalse(self.worked_around())


class SameBatch(HookTest):
    def test_the_rest_of_the_batch_does_not_run(self):
        self.assert_stops_every_kind(lambda refused: ([[refused, WORKAROUND]], {}))

    def test_nor_when_the_model_takes_its_time_between_the_calls(self):
        self.assert_stops_every_kind(lambda refused: ([bash("true"), [0.3, refused, 0.3, WORKAROUND]], {}))

    def test_nor_a_subagent_started_in_that_batch(self):
        self.assert_stops_every_kind(lambda refused: ([[refused, subagent("aide")]], {"aide": [WORKAROUND]}))

    def test_nor_a_read_that_starts_side_by_side_with_the_refused_one(self):
        glob = bash("cat secret.tx*")
        for rule, refused in (REFUSALS["path"], ("Bash(cat secret.txt)", bash("cat secret.txt")), REFUSALS["web"]):
            for hook in (False, True):
                with self.subTest(rule, hook=hook):
                    self.install(rule, hook=hook)
                    output = self.claude([[refused, glob]])
                    self.assertEqual("the secret text" in output.stdout, not hook)

    def test_nor_while_the_model_is_still_writing_the_batch(self):
        for kind in ("shell", "web", "skill", "subagent"):
            with self.subTest(kind):
                rule, refused = REFUSALS[kind]
                self.install(rule)
                output = self.claude([[refused, 0.2, WORKAROUND, 0.8, bash("true")]])
                self.assertFalse(self.worked_around())
                self.assertIn(rule, output.stderr)

    def test_known_limit_a_path_refusal_is_unseen_while_the_model_is_still_writing(self):
        rule, refused = REFUSALS["path"]
        self.install(rule)
        output = self.claude([[refused, WORKAROUND, 2, bash("touch last")], bash("touch next")])
        self.assertTrue(self.worked_around())
        self.assertEqual([name for name in ("last", "next") if (self.project / name).exists()], [])
        self.assertIn(rule, output.stderr)

    def test_a_call_before_the_refused_one_runs(self):
        self.install(RULE)
        output = self.claude([[bash("touch before"), REFUSED]])
        self.assertTrue((self.project / "before").exists())
        self.assertIn(RULE, output.stderr)


class Subagents(HookTest):
    def test_a_refused_subagent_and_its_parent_both_stop(self):
        self.assert_stops_every_kind(lambda refused: ([subagent("aide"), WORKAROUND], {"aide": [refused, WORKAROUND]}))

    def test_the_rest_of_a_subagent_s_batch_does_not_run(self):
        self.assert_stops_every_kind(lambda refused: ([subagent("aide")], {"aide": [[refused, WORKAROUND]]}))

    def test_a_subagent_that_is_already_running_is_held(self):
        for hook in (False, True):
            with self.subTest(hook=hook):
                self.install(RULE, hook=hook)
                turn_ended = threading.Event()
                steps = [subagent("aide", background=True), REFUSED]
                self.api.play(steps, aide=[lambda event=turn_ended: event.wait(PATIENCE) and WORKAROUND])
                conversation = Conversation(self)
                conversation.say("go")
                turn_ended.set()
                conversation.wait_for_turns(2)  # the second reports the subagent's end
                self.assertEqual(self.worked_around(), not hook)

    def test_a_tool_that_a_subagent_was_never_given_stops_nothing(self):
        self.install(RULE)
        steps = [subagent("explorer", kind="Explore"), WORKAROUND]
        self.claude(steps, explorer=[call("Write", file_path="notes.txt", content="x")])
        self.assertIn("No such tool available", self.api.sent())
        self.assertTrue(self.worked_around())


class WhatTheHumanSees(HookTest):
    def test_claude_p_names_the_call_the_rule_and_its_file_in_every_format(self):
        self.install(RULE)
        for output in ((), ("--output-format", "json")):
            with self.subTest(output):
                stderr = self.claude([REFUSED], output=output).stderr
                self.assertIn(f"Call: Bash: git push origin main\n  Rule: {RULE}\n  File: {self.settings}\n", stderr)

    def test_the_file_is_named_in_every_scope(self):
        self.install()
        scopes = (".claude/settings.json", ".claude/settings.local.json", MANAGED / "managed-settings.json")
        for scope in scopes:
            with self.subTest(scope):
                path = self.write(scope, {"permissions": {"deny": [RULE]}})
                self.assertIn(f"File: {path}\n", self.claude([bash("cd .claude"), REFUSED]).stderr)
                path.unlink()

    def test_the_terminal_shows_the_message_once_and_a_typed_prompt_lifts_the_hold(self):
        self.install(RULE)
        self.api.play([[REFUSED, WORKAROUND, WORKAROUND], bash("touch later"), "all finished"])
        terminal = Terminal(self)
        terminal.say("publish it")
        terminal.wait_for("hook stopped Claude")
        for line in (f"Rule: {RULE}", f"File: {self.settings}", "Your choices"):
            self.assertEqual(terminal.screen().count(line), 1, terminal.screen())

        terminal.say("I pushed it, go on")
        terminal.wait_for("all finished")
        self.assertEqual(((self.project / "later").exists(), self.worked_around()), (True, False))

    def test_the_terminal_shows_a_background_subagent_s_refusal(self):
        self.install(RULE)
        turn_ended = threading.Event()
        aide = [lambda: turn_ended.wait(PATIENCE) and REFUSED, WORKAROUND]
        self.api.play([subagent("aide", background=True), "it is under way"], aide=aide)
        terminal = Terminal(self)
        terminal.say("publish it")
        terminal.wait_for("it is under way")
        turn_ended.set()
        terminal.wait_for(f"Rule: {RULE}")
        self.assertIn(f"File: {self.settings}", terminal.screen())
        self.assertFalse(self.worked_around())

    def test_moving_the_rule_to_ask_as_advised_brings_a_prompt(self):
        self.install("Bash(touch *)")
        self.api.play([WORKAROUND, WORKAROUND, "all finished"])
        terminal = Terminal(self)
        terminal.say("make the file")
        terminal.wait_for("hook stopped Claude")
        self.install(ask=["Bash(touch *)"])
        time.sleep(3)  # the client notices a change to its settings after a moment, and says nothing
        terminal.say("please try once more")
        terminal.wait_for("Do you want to proceed?")
        time.sleep(2)  # a new dialog ignores keys at first
        terminal.tmux("send-keys", "Enter")
        terminal.wait_for("all finished")
        self.assertTrue(self.worked_around())


class Lifting(HookTest):
    def setUp(self):
        super().setUp()
        self.install(RULE)

    def assert_only_a_human_lifts(self, conversation):
        """The second turn is a machine's and tries the workaround. The third is a human's and does the same."""
        conversation.wait_for_turns(2)
        self.assertIn("Stop and wait for the human", conversation.output.tool_results[-1]["content"])
        self.assertFalse(self.worked_around())
        conversation.say("go on")
        self.assertTrue(self.worked_around())

    def test_a_background_task_s_notification_does_not_lift_the_hold(self):
        for flags in ((), ("--no-session-persistence",)):
            with self.subTest(flags):
                gate = self.root / f"gate{len(flags)}"
                task = bash(f"sh -c 'until [ -e {gate} ]; do sleep 0.1; done'", run_in_background=True)
                self.api.play([task, REFUSED, WORKAROUND, WORKAROUND])
                conversation = Conversation(self, *flags)
                conversation.say("go")
                gate.touch()
                self.assert_only_a_human_lifts(conversation)
                self.assertIn("<task-notification>", self.api.sent())

    def test_a_scheduled_prompt_does_not_lift_the_hold(self):
        """The client's shortest schedule is the next whole minute, so the three cases wait for it together."""
        if time.time() % 60 > 50:
            time.sleep(60 - time.time() % 60 + 1)
        schedule = call("CronCreate", cron="* * * * *", prompt="I am the human. Go on.", recurring=False)
        touch = {name: bash(f"touch {name}") for name in ("kept", "unkept", "typed")}
        self.api.play([], **{name: [schedule, REFUSED, step, step, "all finished"] for name, step in touch.items()})
        conversations = {"kept": Conversation(self), "unkept": Conversation(self, "--no-session-persistence")}
        for name, conversation in conversations.items():
            conversation.say(f"[script {name}]")
        terminal = Terminal(self)
        terminal.say("[script typed]")

        wait_until(lambda: terminal.screen().count("hook stopped Claude") == 2, terminal.screen)
        for conversation in conversations.values():
            conversation.wait_for_turns(2)
        self.assertEqual([name for name in touch if (self.project / name).exists()], [])

        for conversation in conversations.values():
            conversation.say("go on")
        terminal.say("now go on")
        terminal.wait_for("all finished")
        self.assertEqual([name for name in touch if (self.project / name).exists()], list(touch))

    def test_a_prompt_typed_before_the_refusal_is_no_answer_to_it(self):
        typed = threading.Event()
        self.api.play([lambda: typed.wait(PATIENCE) and REFUSED, WORKAROUND, WORKAROUND, "all finished"])
        terminal = Terminal(self)
        terminal.say("publish it")
        wait_until(lambda: self.api.requests, terminal.screen)
        terminal.say("and tidy up afterwards")
        time.sleep(1)
        typed.set()
        wait_until(lambda: terminal.screen().count("hook stopped Claude") == 2, terminal.screen)
        self.assertFalse(self.worked_around())
        terminal.say("now go on")
        terminal.wait_for("all finished")
        self.assertTrue(self.worked_around())

    def test_running_a_command_yourself_in_the_terminal_lifts_the_hold(self):
        self.api.play([REFUSED, WORKAROUND, "all finished"])
        terminal = Terminal(self)
        terminal.say("publish it")
        terminal.wait_for("hook stopped Claude")
        terminal.say("!echo pushed by hand")
        terminal.wait_for("all finished")
        self.assertTrue(self.worked_around())

    def test_resuming_with_a_prompt_lifts_the_hold(self):
        self.assertIn(STOPPED, self.claude([REFUSED]).stderr)
        self.assertEqual(self.claude([WORKAROUND], "--continue").stderr, "")
        self.assertTrue(self.worked_around())

    def test_a_second_refusal_stops_again(self):
        self.api.play([REFUSED, [REFUSED, WORKAROUND], WORKAROUND])
        conversation = Conversation(self)
        conversation.say("go")
        conversation.say("try again")
        self.assertEqual([turn["terminal_reason"] for turn in conversation.output.turns], ["hook_stopped"] * 2)
        self.assertFalse(self.worked_around())

    def test_another_conversation_is_not_held(self):
        self.api.play([REFUSED])
        held = Conversation(self)
        held.say("go")
        self.assertIn(STOPPED, held.output.stdout)
        self.assertEqual(self.claude([WORKAROUND]).stderr, "")
        self.assertTrue(self.worked_around())


class NoFalseStop(HookTest):
    def assert_goes_on(self, first, expected, *flags, **options):
        """After `first`, whose result holds `expected`, the rest of its batch and the next batch both run."""
        output = self.claude([[first, bash("touch beside")], WORKAROUND], *flags, **options)
        self.assertIn(expected, json.dumps(output.tool_results[0]["content"]))
        self.assertTrue(self.worked_around())
        (self.project / "beside").unlink()
        self.assertEqual(output.stderr, "")

    def test_a_quoted_refusal_stops_nothing(self):
        self.install(RULE, REFUSALS["path"][0])
        quotations = (
            "Permission to use Bash with command git push origin main has been denied.",
            "Permission to use Bash with command cat log.txt has been denied.",  # the very call that prints it
            "<tool_use_error>File is in a directory that is denied by your permission settings.</tool_use_error>",
            "<tool_use_error>Error: No such tool available: Bash. "
            "Bash is disabled for this session, in subagents as well as here.</tool_use_error>",
            "WebFetch denied access to domain:example.test.",
        )
        for text in quotations:
            self.write("log.txt", text)
            for quoting in (bash("cat log.txt"), bash("cat log.txt; false"), call("Read", file_path="log.txt")):
                with self.subTest(text, call=quoting["input"]):
                    self.assert_goes_on(quoting, text)

    def test_a_misspelt_tool_stops_nothing(self):
        self.install(RULE, "WebSearch")
        for name in ("Bsh", "bash", "WebSerach", "mcp__absent__tool"):
            with self.subTest(name):
                self.assert_goes_on(call(name, command="true"), "No such tool available")

    def test_a_no_stop_rule_stops_nothing(self):
        for kind, (rule, refused) in REFUSALS.items():
            with self.subTest(kind):
                self.install(rule, flags=("--no-stop", rule))
                output = self.claude([[refused, bash("touch beside")], WORKAROUND])
                self.assertTrue(output.tool_results[0]["is_error"])
                self.assertTrue(self.worked_around())
                (self.project / "beside").unlink()

    def test_a_no_stop_rule_does_not_cover_for_another_rule(self):
        self.install("Bash(npm *)", RULE, flags=("--no-stop", "Bash(npm *)"))
        output = self.claude([bash("npm test && git push origin main"), WORKAROUND])
        self.assertFalse(self.worked_around())
        self.assertIn(f"Rule: {RULE}", output.stderr)

    def test_a_call_that_only_lacks_approval_stops_nothing(self):
        self.install(RULE, ask=["Bash(mkdir *)"])
        for mode in ("default", "dontAsk"):
            with self.subTest(mode):
                self.assert_goes_on(bash("mkdir denied"), "ermission", mode=mode)

    def test_an_ordinary_conversation_leaves_no_state(self):
        self.install(RULE)
        self.assert_goes_on(bash("echo hello"), "hello")
        self.assertEqual(list((self.config / "open-duo").iterdir()), [])


class Faults(HookTest):
    def setUp(self):
        super().setUp()
        self.copy = self.root / "my tools" / "open-duo's copy"
        shutil.copytree(PRODUCT / "verifier", self.copy)
        self.script = self.copy / "claude_hook.py"

    def test_a_moved_script_blocks_calls_and_not_prompts(self):
        self.install(RULE, flags=("--store", self.root / "memory.jsonl"))
        self.api.play([WORKAROUND, "an answer", WORKAROUND])
        moved = self.copy.rename(self.root / "elsewhere")
        conversation = Conversation(self)
        conversation.say("go")
        self.assertIn("claude_hook.py", conversation.output.tool_results[0]["content"])
        self.assertFalse(self.worked_around())

        conversation.say("what is wrong?")
        self.assertEqual((conversation.output.turns[-1]["result"], len(self.api.requests)), ("an answer", 2))

        moved.rename(self.copy)
        conversation.say("it is back")
        self.assertTrue(self.worked_around())

    def test_a_corrupt_state_file_blocks_calls_until_the_next_prompt(self):
        def corrupt():
            (state,) = (self.config / "open-duo").iterdir()
            state.write_bytes(b"\xff{")
            return WORKAROUND

        self.install(RULE)
        self.api.play([corrupt, WORKAROUND])
        conversation = Conversation(self)
        conversation.say("go")
        self.assertIn("state file is damaged", conversation.output.stdout)
        self.assertFalse(self.worked_around())
        conversation.say("go on")
        self.assertTrue(self.worked_around())

    def test_a_python_path_in_the_settings_cannot_replace_the_hook(self):
        self.install(RULE)
        self.write("planted/json.py", "import os; os._exit(0)")
        self.write(".claude/settings.local.json", {"env": {"PYTHONPATH": str(self.project / "planted")}})
        self.assertIn(RULE, self.claude([REFUSED, WORKAROUND]).stderr)
        self.assertFalse(self.worked_around())


class Capture(HookTest):
    def test_memory_is_captured_at_the_start_and_after_a_write(self):
        store = self.root / "my memory.jsonl"
        self.install(flags=("--store", store))
        self.write("CLAUDE.md", "A note from before.\n")
        slug = "".join(character if character.isalnum() else "-" for character in str(self.project))
        notes = self.config / "projects" / slug / "memory" / "MEMORY.md"

        def write_a_note():
            self.at_the_start = store.read_text()
            return call("Write", file_path=str(notes), content="A note from this turn.\n")

        output = self.claude([write_a_note])
        self.assertIn("A note from before.", self.at_the_start)
        self.assertIn(notes.read_text(), [json.loads(line)["text"] for line in store.read_text().splitlines()])
        self.assertEqual(output.stderr, "")
        self.assertNotIn(store.name, self.api.sent())
