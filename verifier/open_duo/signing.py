"""Sign and verify JSON documents with OpenSSH's ssh-keygen.

The signed bytes are the canonical JSON of the document without its "signature" key, so indentation and line ends do
not matter. "signature" holds the armored output of `ssh-keygen -Y sign`. Mandates and checkpoints have a namespace
each, so that a signature on one is worthless on the other.
"""

from __future__ import annotations

import binascii
import os
import re

from . import cli, common, files

TYPE_CHECKING = False
if TYPE_CHECKING:
    import argparse
    import subprocess
    from collections.abc import Iterator

MANDATE = "mandate@open-duo"
CHECKPOINT = "checkpoint@open-duo"

_PUBLIC_KEY = rb"((?:ssh|ecdsa|sk)-\S+)[ \t]+((?:[A-Za-z0-9+/=]{4})+)(?:\s|$)"
_REVOCATION_LIST = b"SSHKRL\n\0"


class Outcome:
    """What a signature check established. `signer` is set only by a verification that passed."""

    def __init__(self, signer: str | None = None, code: str | None = None, message: str = "") -> None:
        self.signer, self.code, self.message = signer, code, message

    def as_json(self) -> common.Json:
        return {"authentication": "ssh-signature" if self.signer else "none", "signer": self.signer}


def add_flags(parser: argparse.ArgumentParser, required: bool = False) -> None:
    parser.add_argument("--signers", required=required, help="OpenSSH allowed-signers file: demand a signature")
    parser.add_argument("--revoked", help="public keys, one a line, or an OpenSSH revocation list: refuse these")


def flags(args: argparse.Namespace) -> list[str]:
    """The same flags again, so that a printed next step checks no less than this one."""
    return cli.option("--signers", args.signers) + cli.option("--revoked", args.revoked)


def signed_bytes(document: common.Json) -> bytes:
    return common.canonical({key: value for key, value in document.items() if key != "signature"})


def check(document: common.Json, namespace: str, principal: str, signers: str | None, revoked: str | None) -> Outcome:
    if signers is None:
        if revoked is not None:
            raise common.Error("--revoked needs --signers: without it no signature is checked.")
        return Outcome()
    # ssh-keygen exits 255 for a bad file and a bad signature alike, so the files are checked here first.
    allowed = _key_lines(common.read_bytes(signers), signers, rb"\S.*?[ \t]", "ROLE ssh-ed25519 AAAA...")
    if not allowed:
        raise common.Error(f"{signers}: names no key; expected lines like: ROLE ssh-ed25519 AAAA...")
    refused = _revoked_keys(revoked) if revoked else b""

    signature = document.get("signature")
    if signature is None or signature == "":
        return Outcome(code="signature_missing", message="it has no signature, and --signers demands one")
    result = _verify(signed_bytes(document), str(signature), namespace, principal, allowed, refused)
    fingerprint = re.search(rb" key (SHA256:\S+)\s*\Z", result.stdout)
    if result.returncode == 0 and fingerprint:
        return Outcome(signer=fingerprint[1].decode())
    complaint = _complaint(result)
    if bad_line := re.search(r"signers:(\d+): ((?:bad options|invalid)[^;]*)", complaint):
        raise common.Error(f"{signers}: line {bad_line[1]}: {bad_line[2]}. Correct that line.")
    if result.returncode != 255:
        raise common.Error(f"ssh-keygen could not check the signature ({complaint}). It needs OpenSSH 8.2 or later.")
    message = f'no good {namespace} signature by a key that {signers} lists for the principal "{principal}"'
    return Outcome(code="signature_invalid", message=f"{message} (ssh-keygen: {complaint})")


def _revoked_keys(path: str) -> bytes:
    files.open_regular(path).close()  # a pipe whose writer failed would read as "none revoked"
    data = common.read_bytes(path)
    return data if data.startswith(_REVOCATION_LIST) else _key_lines(data, path, b"", "ssh-ed25519 AAAA...")


def _key_lines(data: bytes, path: str, before_key: bytes, example: str) -> bytes:
    """The file without the BOM and CRs that ssh-keygen would trip over. Line numbers stay as they are."""
    lines = [line.strip() for line in data.removeprefix(common.BOM).splitlines()]
    lines = [b"" if line.startswith(b"#") else line for line in lines]
    for number, line in enumerate(lines, 1):
        key = re.match(before_key + _PUBLIC_KEY, line[:20_000])
        if line and not (key and _is_whole_key(key[1], key[2])):
            cause = "found UTF-16 text; save it as UTF-8 with" if b"\0" in line else "no whole public key; expected"
            raise common.Error(f"{path}: line {number}: {cause} lines like: {example}")
    return b"".join(line + b"\n" for line in lines) if any(lines) else b""


def _verify(
    message: bytes, signature: str, namespace: str, principal: str, allowed: bytes, refused: bytes
) -> subprocess.CompletedProcess[bytes]:
    import tempfile

    inputs = {"-s": ("signature", signature.replace("\r\n", "\n").encode()), "-f": ("signers", allowed)}
    if refused:
        inputs["-r"] = ("revoked", refused)
    arguments = ["-Y", "verify", "-n", namespace, "-I", principal.replace("\0", "\ufffd")[:1000]]
    with tempfile.TemporaryDirectory() as folder:
        for flag, (name, content) in inputs.items():
            with open(os.path.join(folder, name), "wb") as file:
                file.write(content)
            arguments += [flag, name]
        # No -Overify-time, ever: a past time would revive an expired key.
        return _ssh_keygen(arguments, message, folder)


def sign(document: common.Json, namespace: str, principal: str, key: str) -> tuple[common.Json, str]:
    """The signed document, and the allowed-signers line for the key that signed it."""
    os.stat(key)
    # Through standard input: given a file, ssh-keygen would keep an old .sig and still exit 0.
    result = _ssh_keygen(["-Y", "sign", "-q", "-n", namespace, "-f", key], signed_bytes(document))
    if result.returncode != 0:
        raise common.Error(
            f"{key}: ssh-keygen could not sign with it: {_complaint(result)}",
            "Name a private key that only you can read, or the .pub file of a key that ssh-agent holds.",
        )
    signature = result.stdout.decode()
    quoted = principal if re.fullmatch(r"[\w.@:/+-]+", principal) else f'"{principal}"'
    return {**document, "signature": signature}, f'{quoted} namespaces="{namespace}" {_public_key(signature)}'


def _fields(data: bytes) -> Iterator[bytes | None]:
    """OpenSSH's wire format: each field is a 4-byte length and that many bytes. None for one that is cut short."""
    while data:
        end = 4 + int.from_bytes(data[:4], "big")
        yield data[4:end] if end <= len(data) else None
        data = data[end:]


def _is_whole_key(kind: bytes, encoded: bytes) -> bool:
    try:
        fields = list(_fields(binascii.a2b_base64(encoded)))
    except ValueError:
        return False
    return fields[:1] == [kind] and len(fields) > 1 and (None not in fields or b"-cert-" in kind)


def _public_key(signature: str) -> str:
    """The key that a signature carries: its first field after 10 bytes of header."""
    key = next(_fields(binascii.a2b_base64("".join(signature.splitlines()[1:-1]))[10:])) or b""
    return (b"%b %b" % (next(_fields(key)) or b"", binascii.b2a_base64(key, newline=False))).decode()


def _ssh_keygen(arguments: list[str], message: bytes, folder: str | None = None) -> subprocess.CompletedProcess[bytes]:
    import subprocess

    # Otherwise, where DISPLAY is set, a passphrase is sought from a helper that may not exist.
    environment = {"SSH_ASKPASS_REQUIRE": "never", **os.environ}
    try:
        command = ["ssh-keygen", *arguments]
        return subprocess.run(command, input=message, capture_output=True, cwd=folder, env=environment)
    except FileNotFoundError:
        raise common.Error(
            "signatures need OpenSSH's ssh-keygen, which is not on PATH.",
            "Install the OpenSSH client. On Debian or Ubuntu: apt-get install openssh-client",
        ) from None


def _complaint(result: subprocess.CompletedProcess[bytes]) -> str:
    lines = result.stderr.decode(errors="replace").splitlines()
    said = "; ".join(dict.fromkeys(line.strip() for line in lines if line.strip("@ ")))[:300]
    return said or "the key is not listed for that principal, or is revoked"
