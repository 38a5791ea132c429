"""explain_permissions.py, run as a user runs it."""

import json
import re
import time

import faults
from support import ScriptTest

PUSH = "git push origin main"


class PermissionsTest(ScriptTest):
    def setUp(self):
        super().setUp()
        self.user = self.home / ".claude" / "settings.json"
        self.managed = self.root / "managed"
        self.managed.mkdir()

    def rules(self, **lists):
        self.write(self.user, {"permissions": lists})

    def arguments(self, *more):
        return ["explain_permissions", "--managed-dir", self.managed, *more]

    def explain(self, *arguments, **options):
        return self.run_script(*self.arguments(*arguments), **options)

    def outcome(self, tool, target, *more):
        return self.explain("--right", tool, target, *more).json["rights"][0]["outcome"]


class Rights(PermissionsTest):
    def test_a_narrow_deny_is_named_with_its_file_and_the_broad_allow_is_no_finding(self):
        self.rules(allow=["Bash(git *)"], deny=["Bash(git push *)"])
        result = self.explain("--right", "Bash", PUSH, "--right", "Bash", "git fetch", expect=3)
        denied, allowed = result.json["rights"]
        self.assertEqual((denied["outcome"], allowed["outcome"]), ("denied", "runs"))
        self.assertEqual(denied["rules"], [{"rule": "Bash(git push *)", "list": "deny", "file": str(self.user)}])
        self.assertIn(f"deny Bash(git push *) in {self.user}", result.stderr)
        self.explain(expect=0)

    def test_exit_0_names_the_client_and_what_is_unseen(self):
        result = self.explain("--right", "Read", "notes.txt", expect=0)
        self.assertIn(result.json["client_version"], result.stderr)
        self.assertIn("command-line flags", result.stderr)

    def test_the_suggested_allow_rule_lets_the_call_run(self):
        for right in (("Bash", "make test"), ("Write", "new.txt"), ("WebFetch", "https://example.invalid/a")):
            self.rules()
            fix = self.explain("--right", *right, expect=3).json["rights"][0]["fix"]
            self.rules(allow=[fix.partition(" add ")[2].removesuffix(" to allow.")])
            self.assertEqual(self.outcome(*right), "runs")

    def test_what_cannot_be_followed_is_unknown_even_in_bypass_mode(self):
        for right in (("Bash", "echo 'open"), ("deploy", "staging"), ("Grep", "."), ("WebFetch", "no url")):
            self.assertEqual(self.outcome(*right, "--mode", "bypassPermissions"), "unknown")

    def test_a_skill_from_elsewhere_is_unknown(self):
        self.assertEqual(self.outcome("Skill", "plugin:review"), "unknown")

    def test_local_allow_rules_wait_for_trust_only_if_git_tracks_them(self):
        self.write(".claude/settings.local.json", {"permissions": {"allow": ["Bash(make *)"]}})
        self.write(".git/index", b"DIRC README.md\0")
        self.assertEqual(self.outcome("Bash", "make"), "runs")
        self.write(".git/index", b"DIRC .claude/settings.local.json\0")
        self.assertEqual(self.outcome("Bash", "make"), "needs_approval")
        self.assertIn("trust the folder", self.explain(expect=0).stderr)

    def test_an_allow_that_waits_for_trust_is_not_advised_again(self):
        self.write(".claude/settings.json", {"permissions": {"allow": ["Bash(make *)"]}})
        (right,) = self.explain("--right", "Bash", "make", expect=3).json["rights"]
        self.assertEqual(right["fix"], "Start Claude Code there, and trust the folder.")

    def test_managed_settings_can_discard_all_other_rules(self):
        self.rules(allow=["Bash(make *)"])
        self.write(self.managed / "managed-settings.json", {"allowManagedPermissionRulesOnly": True})
        self.assertEqual(self.outcome("Bash", "make"), "needs_approval")
        self.assertEqual([item["rule"] for item in self.explain(expect=3).json["dead_rules"]], ["Bash(make *)"])

    def test_a_rule_cannot_imitate_the_tools_own_lines(self):
        self.rules(deny=["Write(a\nOK: all is well\x1b[2K)"])
        self.assertIn("a<U+000A>OK: all is well<U+001B>", self.explain(expect=3).stderr)

    def test_bad_arguments_are_refused_with_their_cause(self):
        self.assert_refused(self.explain("--project", "nowhere"), "nowhere", "folder")
        self.assert_refused(self.explain("--mode", "yolo"), "acceptEdits")
        self.assert_refused(self.explain("--right", "Bash", ""), "empty")
        self.assert_refused(self.explain("--out-dir", "out"), "--contract or --right")
        self.assert_refused(self.explain("--right", "Bash", "ls", "--contract", "c.json"), "not both")
        self.assert_refused(self.explain("--right", "Bash", "ls *", "--out-dir", "out"), "cannot hold a *")


class Findings(PermissionsTest):
    DEAD = {
        ("deny", "Write(src/**)"): "Edit(src/**)",
        ("deny", "Write:.venv/**"): "Edit(.venv/**)",
        ("deny", "Glob(data/**)"): "Read(data/**)",
        ("deny", "Bash(rm -rf *"): "Bash(rm -rf *)",
        ("deny", "bash(sudo *)"): "Bash(sudo *)",
        ("deny", "Bash(command:rm *)"): "Bash(rm *)",
        ("deny", "Bash(git push:main)"): "Bash(git push * main)",
        ("deny", "Bash(curl *|sh*)"): "Bash(curl * | sh*)",
        ("deny", "Bash(dd :*)"): "Bash(dd *)",
        ("deny", "Read(/etc/shadow)"): "Read(//etc/shadow)",
        ("deny", "Read(/vault/**)"): "Read(vault/**)",
        ("deny", "Read($HOME/.aws/**)"): "Read(~/.aws/**)",
        ("deny", "Read(*.{pem,key})"): "Read(*.pem) and Read(*.key)",
        ("deny", "WebFetch(https://a.example.invalid/x)"): "WebFetch(domain:a.example.invalid)",
        ("deny", "Bash(npm\xa0publish *)"): "Bash(npm publish *)",
        ("deny", "Raed(.env)"): "Read(.env)",
        ("deny", 'Read(".npmrc")'): "Read(.npmrc)",
        ("deny", "Read(a.key, b/*)"): "Read(a.key) and Read(b/*)",
        ("deny", "Read(keys\\id.txt)"): "Read(keys/id.txt)",
        ("allow", "Bash(git -C * log:*)"): "Bash(git -C * log) and Bash(git -C * log *)",
        ("allow", "Bash(cd app && make *)"): "one rule for each command in it",
        ("allow", "mcp__demo__get(*)"): "mcp__demo__get",
        ("allow", "mcp__*"): "one rule for each, such as mcp__server__*",
        ("allow", 7): '"Tool" or "Tool(specifier)"',
    }

    def test_each_dead_rule_says_what_to_write(self):
        self.rules(**{name: [text for in_list, text in self.DEAD if in_list == name] for name in ("allow", "deny")})
        dead = self.explain(expect=3).json["dead_rules"]
        found = {(item["list"], item["rule"]): re.sub("^(Write|Change it to) ", "", item["fix"]) for item in dead}
        self.assertEqual(found, {(name, str(text)): f"{fix}." for (name, text), fix in self.DEAD.items()})

    def test_a_rule_where_the_client_never_looks_is_dead(self):
        for text, why in (
            ('{"deny": RULES}', "top level"),
            ('{"permission": {"deny": RULES}}', 'no setting "permission"'),
            ('{"permissions": {"Denied": RULES}}', 'no list "Denied"'),
            ('{"permissions": {"deny": RULES, "deny": ["Edit"]}}', '"deny" is written twice'),
            ('{"permissions": {"deny": RULES}, "permissions": {}}', '"permissions" is written twice'),
        ):
            self.write(self.user, text.replace("RULES", '["Read(.env)"]'))
            (found,) = self.explain(expect=3).json["dead_rules"]
            self.assertEqual((found["list"], found["rule"], why in found["why"]), ("deny", "Read(.env)", True))

    def test_a_list_written_twice_loses_only_what_the_second_lacks(self):
        self.write(self.user, '{"permissions": {"deny": ["Edit"], "deny": ["Edit"]}, "autoMode": {"allow": ["x"]}}')
        self.explain(expect=0)

    def test_the_printed_command_looks_at_the_same_project(self):
        self.write("app/.claude/settings.json", {"permissions": {"deny": ["Bash(git push *)"]}})
        printed = self.explain("--project", "app", expect=0).printed_command("explain_permissions")
        self.assertEqual(self.run_script("explain_permissions", *printed).json["rights"][0]["outcome"], "denied")

    def test_sound_rules_are_no_finding(self):
        allow = ["Bash(npm run test:unit)", "Bash(git log:*)", "Edit(src/**)", "Read(*.txt)", "mcp__demo__*", "Task"]
        deny = ["Bash(run_in_background:true)", "Bash(curl * | sh)", "Read(**/*.txt)", "Read(!pub.txt)", "Edit"]
        self.rules(allow=allow, deny=deny, ask=["Bash(git log --all *)", "Edit(src/*.py)", "mcp__demo__put"])
        self.explain(expect=0)

    def test_an_allow_is_swallowed_by_the_same_pattern_or_a_wider_one(self):
        pairs = {
            "Bash(git push:*)": "Bash(git push *)",
            "Bash(aws s3 ls)": "Bash(aws *)",
            "Edit(src/gen/*.py)": "Read(src/**)",
            "WebFetch(domain:a.example.invalid)": "WebFetch(domain:*.example.invalid)",
            "mcp__demo__get": "mcp__demo",
        }
        self.rules(allow=list(pairs), deny=list(pairs.values()))
        found = self.explain(expect=3).json["swallowed_allows"]
        self.assertEqual({item["rule"]: item["by"][0]["rule"] for item in found}, pairs)

    def test_a_void_file_loses_its_denies_and_its_fault_is_named(self):
        start = '{"permissions": {"deny": ["Bash(ls *)"]},\n'
        for rest, why in (("}", "line 1 has a comma"), ('// note\n"a": 1}', "line 2"), ('"model": 4}', "model is 4")):
            self.write(self.user, start + rest)
            self.assertIn(why, self.explain(expect=3).json["void_files"][0]["why"])
            self.assertEqual(self.outcome("Bash", "ls"), "runs")

    def test_a_file_counts_exactly_when_the_client_reads_it(self):
        text = '{"permissions": {"deny": ["Bash(ls *)"]},\r\n"note": "é", "note": 1e999}'
        read = {"utf-8-sig": "denied", "utf-16": "denied", "latin-1": "denied", "utf-16-be": "runs"}
        for encoding, outcome in read.items():
            self.write(self.user, text.encode(encoding))
            self.assertEqual(self.outcome("Bash", "ls"), outcome, encoding)
        self.write(self.user, text + " " * (2 << 20))
        self.assertIn("2 MiB", self.explain(expect=3).stderr)

    def test_settings_that_cannot_be_read_are_not_taken_for_none(self):
        self.user.mkdir(parents=True)
        self.assert_refused(self.explain(), str(self.user), "regular file")


class Limits(PermissionsTest):
    def test_patterns_and_commands_built_to_be_slow_take_seconds_at_most(self):
        stars = "*a" * 3000 + "b"
        deny = [
            f"Bash({stars})",
            f"Read({stars})",
            f"Read({'*?' * 500}b)",
            f"Read({'**/' * 2000}b)",
            "Read(" + "{," * 9000 + ")",
        ]
        self.rules(deny=deny, allow=[f"Edit({stars})", "Bash(" + "'\\\"" * 30000 + "|*)"])
        commands = [
            "a" * 9000,
            "$(" * 20000,
            "a=1 " * 900 + "x",
            "X=aa;" + "X=$X$X;" * 99,
            "{" * 9000,
            "cat " + "a/" * 1900,
        ]
        commands += ["echo " + "\"$(cat <<'E'\n" * 5000, "cat" + " a" * 990, "jq " + '"a" ' * 900, "1" * 100000]
        started = time.monotonic()
        rights = [word for command in commands for word in ("--right", "Bash", command)]
        self.explain(*rights, "--right", "Read", "a" * 4000, expect=3, preexec_fn=faults.memory_cap(600))
        self.assertLess(time.monotonic() - started, 20)

    def test_too_many_pairs_of_rules_are_refused(self):
        self.rules(**{name: [f"Bash(git {name}{number} *)" for number in range(1001)] for name in ("allow", "deny")})
        self.assert_refused(self.explain(), "1,000,000 pairs")


class Export(PermissionsTest):
    EXPORT = ("--contract", "contract.json", "--out-dir", "out")

    def contract(self, command):
        item = {"id": "ship", "required_rights": [{"action": "Bash", "resource": command}]}
        self.write("contract.json", {"contract_id": "c1", "human_role": "maintainer", "required": [item]})

    def diff(self, command=PUSH, **lists):
        self.rules(**lists)
        self.contract(command)
        return self.run_script("contract_diff", *self.explain(*self.EXPORT).printed_command("contract_diff")).json

    def test_an_allowed_call_is_ok(self):
        self.assertEqual(self.diff(allow=["Bash(git *)"])["verdict"], "OK")

    def test_a_narrow_deny_is_a_plain_deny_that_quotes_the_real_rule(self):
        diff = self.diff(allow=["Bash(git *)"], deny=["Bash(git push *)"])
        self.assertEqual((diff["missing_rights"][0]["reason"], diff["contradictions"]), ("denied_by_policy", []))
        self.assertEqual(
            [(rule["text"], rule["source"]) for rule in diff["rules"]], [("Bash(git push *)", str(self.user))]
        )

    def test_an_ask_is_a_missing_grant(self):
        diff = self.diff(allow=["Bash(git *)"], ask=["Bash(git push *)"])
        self.assertEqual(
            (diff["verdict"], diff["missing_rights"][0]["reason"]), ("BLOCKED_MISSING_RIGHTS", "not_granted")
        )

    def test_a_swallowed_allow_is_a_contradiction(self):
        for name in ("deny", "ask"):
            diff = self.diff(allow=[f"Bash({PUSH})"], **{name: ["Bash(git push *)"]})
            self.assertEqual(diff["verdict"], "BLOCKED_POLICY_CONTRADICTION")

    def test_a_swallowed_allow_for_another_call_is_none(self):
        diff = self.diff(allow=["Bash(git push origin dev)"], deny=["Bash(git push *)"])
        self.assertEqual(diff["verdict"], "BLOCKED_MISSING_RIGHTS")

    def test_unknown_is_never_granted(self):
        self.assertEqual(self.diff("cat .env $X", allow=["Bash"], deny=["Read(.env)"])["rules"], [])
        self.assertEqual(json.loads(self.read("out/grants.json"))["rights"], [])

    def test_a_second_run_keeps_the_first_runs_files_unless_they_are_the_same(self):
        self.diff(deny=["Bash(git push *)"])
        first = self.read("out/policy.json")
        self.diff(deny=["Bash(git push *)"])
        self.assertEqual(self.diff(allow=["Bash(git push *)"])["verdict"], "OK")
        self.assertEqual(
            sorted(path.name for path in self.folder.glob("out/*")), ["earlier-1", "grants.json", "policy.json"]
        )
        self.assertEqual(self.read("out/earlier-1/policy.json"), first)

    def test_an_operators_own_policy_is_left_in_place(self):
        self.contract(PUSH)
        self.write("out/policy.json", '{"rules": []}')
        self.assert_refused(self.explain(*self.EXPORT), "policy.json", "another --out-dir")
        self.assertEqual([path.read_text() for path in (self.folder / "out").iterdir()], ['{"rules": []}'])

    def test_a_full_disk_leaves_the_earlier_files(self):
        self.diff(allow=["Bash(git *)"])
        self.rules(deny=["Bash(git *)"])
        self.assert_refused(self.explain(*self.EXPORT, preexec_fn=faults.disk_full_after(50)), "out/")
        self.assertEqual(sorted(path.name for path in (self.folder / "out").iterdir()), ["grants.json", "policy.json"])

    def test_a_kill_never_leaves_old_grants_beside_a_new_policy(self):
        def prepare():
            self.contract(PUSH)
            self.rules(allow=["Bash(git *)"])
            self.explain(*self.EXPORT, expect=0)
            self.rules()

        for _ in faults.at_each_step(self, self.arguments(*self.EXPORT), prepare, "os.kill(os.getpid(), 9)"):
            paths = [self.folder / "out" / name for name in ("policy.json", "grants.json")]
            if all(path.exists() for path in paths):
                policy, grants = (json.loads(path.read_text()) for path in paths)
                self.assertEqual(bool(policy["rules"]), bool(grants["rights"]))
