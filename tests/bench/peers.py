"""Other ways to do the same jobs, each run as: peers.py NAME FILE... Each imports only what it needs."""

import json
import sys


def load(path):
    with open(path, "rb") as file:
        return json.load(file)


def json_load(*paths):
    for path in paths:
        load(path)


def _policy_peer(not_denied):
    """Print the blocked rights. The engine gets every rule and answers for each right; grants are a Python set."""

    def run(contract, policy, grants):
        items = load(contract)["required"]
        rights = [(right["action"], right["resource"]) for item in items for right in item["required_rights"]]
        rules = [[rule["action"], rule["resource"], rule["effect"]] for rule in load(policy)["rules"]]
        granted = {(right["action"], right["resource"]) for right in load(grants)["rights"]}
        answers = zip(rights, not_denied(rules, rights))
        print(json.dumps(sorted(right for right, answer in answers if not (answer and right in granted))))

    return run


@_policy_peer
def cedarpy(rules, rights):
    import cedarpy

    words = {"allow": "permit", "deny": "forbid"}
    policies = "permit(principal, action, resource);" + "".join(
        f'{words[effect]}(principal, action == Action::"{action}", resource == R::"{resource}");'
        for action, resource, effect in rules
    )
    requests = [{"principal": 'A::"a"', "action": f'Action::"{a}"', "resource": f'R::"{r}"'} for a, r in rights]
    return [result.allowed for result in cedarpy.is_authorized_batch(requests, policies, [])]


@_policy_peer
def regopy(rules, rights):
    import regopy

    data = {"allow": {}, "deny": {}, "rights": [" ".join(right) for right in rights]}
    for action, resource, effect in rules:
        data[effect][f"{action} {resource}"] = True
    rego = regopy.Interpreter()
    rego.add_data_json(json.dumps(data, ensure_ascii=False))
    rego.add_module("p", "package p\nok contains r if {\n some r in data.rights\n not data.deny[r]\n}")
    allowed = set(json.loads(str(rego.query("x := data.p.ok")))["bindings"]["x"])
    return [" ".join(right) in allowed for right in rights]


@_policy_peer
def pycasbin(rules, rights):
    import casbin
    from casbin.model import FastModel

    model = FastModel([0, 1])
    model.load_model_from_text(
        "[request_definition]\nr = act, obj\n[policy_definition]\np = act, obj, eft\n"
        "[policy_effect]\ne = !some(where (p.eft == deny))\n[matchers]\nm = r.act == p.act && r.obj == p.obj\n"
    )
    enforcer = casbin.FastEnforcer(model, cache_key_order=[0, 1])
    policy = model.model["p"]["p"].policy  # filled directly, which is its fastest way in
    for rule in rules:
        policy.append(rule)
    return [enforcer.enforce(*right) for right in rights]


def _loop(store, checkpoint, loads, dumps):
    from hashlib import sha256

    expected, whole, head, count = load(checkpoint), sha256(), "0" * 64, 0
    with open(store, "rb") as file:
        for line in file:
            entry = loads(line)
            stated, prev = entry.pop("hash"), entry.pop("prev_hash")
            if prev != head or sha256(prev.encode() + b"\n" + dumps(entry)).hexdigest() != stated:
                sys.exit(1)
            whole.update(line)
            head, count = stated, count + 1
    if (count, head, whole.hexdigest()) != (expected["entry_count"], expected["head_hash"], expected["prefix_sha256"]):
        sys.exit(1)
    print("VERIFIED")


def plain_loop(store, checkpoint):
    def dumps(entry):
        return json.dumps(entry, sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode()

    _loop(store, checkpoint, json.loads, dumps)


def orjson_loop(store, checkpoint):
    import orjson

    _loop(store, checkpoint, orjson.loads, lambda entry: orjson.dumps(entry, option=orjson.OPT_SORT_KEYS))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
