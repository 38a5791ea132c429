"""Both skills, installed as the README says: by copying their folders."""

import json
import shutil

from harness import PRODUCT, ClientTest
from mock_api import call


def as_sent(text):
    return json.dumps(text, ensure_ascii=False)[1:-1]


class Skills(ClientTest):
    def test_each_is_listed_at_once_and_loads_whole_when_called(self):
        shutil.copytree(PRODUCT / "skills", self.config / "skills")
        for name in ("deadlock-breaker", "bilateral-reset"):
            with self.subTest(name):
                _, front_matter, body = (PRODUCT / "skills" / name / "SKILL.md").read_text().split("---\n", 2)
                description = dict(line.split(": ", 1) for line in front_matter.splitlines())["description"]

                output = self.claude([call("Skill", skill=name)])

                first, second = (json.dumps(request, ensure_ascii=False) for request in self.api.requests)
                self.assertTrue(as_sent(f"{name}: {description}") in first, "it is not listed with its description")
                self.assertEqual([as_sent(body.strip()) in request for request in (first, second)], [False, True])
                self.assertEqual(output.turns[0]["permission_denials"], [])
