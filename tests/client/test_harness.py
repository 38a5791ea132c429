"""The harness itself: the other tests mean something only if these hold."""

import os
import re
from pathlib import Path

from harness import CLIENT, PRODUCT, ClientTest, Conversation, Terminal
from mock_api import bash, subagent


class Harness(ClientTest):
    def test_the_client_is_the_version_that_the_product_names(self):
        source = (PRODUCT / "verifier/open_duo/claude_code/__init__.py").read_text()
        version = re.search(r'CLIENT_VERSION = "(.*?)"', source)[1]
        self.assertEqual(self.execute(CLIENT, "--version").stdout.split()[0], version)

    def test_the_sandbox_shows_nobody_s_home(self):
        self.assertNotEqual(os.getuid(), 0)
        self.assertEqual([name for name in ("/home", "/root") if Path(name).exists()], [])

    def test_scripted_calls_meet_the_client_s_own_rules(self):
        rules = {"allow": ["Bash(touch *)"], "deny": ["Bash(touch denied)"]}
        self.write(self.config / "settings.json", {"permissions": rules})
        self.claude([[bash("touch denied"), 0.1, bash("touch allowed")], subagent("aide")], aide=[bash("touch aide")])
        self.assertEqual(sorted(os.listdir(self.project)), ["aide", "allowed"])

    def test_a_conversation_takes_several_prompts(self):
        self.api.play(["one", "two"])
        conversation = Conversation(self)
        conversation.say("first")
        conversation.say("second")
        self.assertEqual([turn["result"] for turn in conversation.output.turns], ["one", "two"])

    def test_the_terminal_shows_an_answer(self):
        self.api.play(["a scripted answer"])
        terminal = Terminal(self)
        terminal.say("a typed prompt")
        terminal.wait_for("a scripted answer")
        self.assertIn("a typed prompt", self.api.sent())
