"""Fills the samples in `secrets` with generated secrets.

A sample starts at `=== GROUP: title`. `«…»` is a secret, and `‹NAME N›` is one of the generators here.
"""

import base64
import json
import re
import string
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from random import Random

FOLDER = Path(__file__).parent / "secrets"
ALNUM = string.ascii_letters + string.digits
PRINTABLE = ALNUM + "".join(sign for sign in string.punctuation if sign not in "\"'`\\")
ALPHABETS = {
    "alnum": ALNUM,
    "lower": string.ascii_lowercase + string.digits,
    "upper": string.ascii_uppercase + string.digits,
    "hex": "0123456789abcdef",
    "HEX": "0123456789ABCDEF",
    "digits": string.digits,
    "urlsafe": ALNUM + "_-",
    "crypt": ALNUM + "./",
    "b64chars": ALNUM + "+/",
}
WORDS = ["summer", "winter", "dragon", "monkey", "orange", "purple", "falcon", "harbor", "silver", "garden", "rocket"]


def password(dice: Random, alphabet: str = PRINTABLE) -> str:
    return "".join(dice.choices(alphabet, k=dice.randint(12, 24)))


def human(dice: Random) -> str:
    first, second = dice.sample(WORDS, 2)
    year, digit, sign = dice.randint(1990, 2026), dice.randint(1, 99), dice.choice("!@#")
    return dice.choice([f"{first.title()}{year}{sign}", f"{first}{digit}{second}", f"{first.title()}{digit}"])


def encoded(data: str | bytes) -> str:
    return base64.b64encode(data.encode() if isinstance(data, str) else data).decode()


def pem(dice: Random) -> str:
    return f"-----BEGIN PRIVATE KEY-----\n{base64.encodebytes(dice.randbytes(138)).decode()}-----END PRIVATE KEY-----\n"


def jwt(dice: Random) -> str:
    claims = {"sub": str(dice.getrandbits(40)), "iat": dice.getrandbits(30)}
    parts = [json.dumps(part, separators=(",", ":")).encode() for part in ({"alg": "HS256", "typ": "JWT"}, claims)]
    return ".".join(base64.urlsafe_b64encode(part).decode().rstrip("=") for part in [*parts, dice.randbytes(32)])


GENERATORS: dict[str, Callable[[Random], str]] = {
    "password": password,
    "simple": lambda dice: password(dice, ALNUM),
    "human": human,
    "base64password": lambda dice: encoded(password(dice)),
    "base64login": lambda dice: encoded(f"app:{password(dice)}"),
    "base64pem": lambda dice: encoded(pem(dice)),
    "uuid": lambda dice: str(uuid.UUID(int=dice.getrandbits(128), version=4)),
    "jwt": jwt,
}


@dataclass(frozen=True)
class Sample:
    group: str
    title: str
    text: str

    def filled(self, dice: Random) -> str:
        """Its text with values for the generators. The marks around its secrets stay."""

        def generate(found: re.Match[str]) -> str:
            name, _, size = found[1].partition(" ")
            if name == "base64":
                return encoded(dice.randbytes(int(size)))
            return "".join(dice.choices(ALPHABETS[name], k=int(size))) if size else GENERATORS[name](dice)

        return re.sub("‹(.*?)›", generate, self.text)


def load(name: str) -> list[Sample]:
    parts = re.split(r"^=== (\w+): (.*)\n", (FOLDER / name).read_text(), flags=re.MULTILINE)[1:]
    return [Sample(parts[at], parts[at + 1], parts[at + 2].rstrip("\n") + "\n") for at in range(0, len(parts), 3)]
