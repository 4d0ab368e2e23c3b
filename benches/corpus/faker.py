"""Seeded ids, sizes, prose, code and images."""

from __future__ import annotations

import base64
import math
import random
import string
import struct
import uuid
import zlib

ENGLISH = """the to a and of is in that it for this with I be not on now we test
    file so as should let are but from if will when can need have which by an
    then check there all one function error code because before after first
    only also same change use run add fix see make look found still instead
    already missing existing current new each other into where without means
    returns fails passes looks works called update remove keep handle issue
    problem case expected actual implementation behavior correctly""".split()
JARGON = """value name data result path id type error config state item index
    key request response user session message context file line text options
    count size buffer token node event query client server cache parse load
    read write get set create update delete build render format handle check
    find list map filter input output source target status time start end
    offset limit entry record field schema model view route store queue task
    worker retry timeout stream batch header body content version""".split()
SYLLABLES = """al an ar ate ba ble ca co com con de di dis el en er ex fi for ge
    im in ing ion is la le li lo ma ment mi mo na ne no or pa per po pre pro ra
    re ri ro sa se si sta sub ta te ter ti to tra tu un ur va ver vi""".split()

# One statement per line; every %s takes an identifier.
STATEMENTS = {
    "py": """%s = self.%s(%s, %s)|if %s is not None:|return %s|for %s in %s.%s():
        |def %s(self, %s: str, %s: int = 0) -> None:|%s.append(%s)|self.%s = %s
        |raise ValueError(f"invalid %s: {%s}")|assert %s.%s == %s|else:|try:|)
        |%s = %s.get("%s", [])|from %s.%s import %s|logger.debug("%s", %s)""",
    "rs": """let %s = %s.%s(&%s)?;|if let Some(%s) = self.%s.get(%s) {|}|}|Ok(%s)
        |pub fn %s(&self, %s: &str) -> Result<usize> {|for %s in %s.iter() {|});
        |%s.push(%s.clone());|assert_eq!(%s.%s(), %s);|use crate::%s::%s;|} else {
        |let mut %s = Vec::new();|.map(to_%s)|pub %s: Option<String>,|#[test]""",
    "ts": """const %s = await %s.%s(%s);|if (%s && %s.length > 0) {|}|}|});
        |export function %s(%s: string, %s?: number): void {|return %s.%s;|} else {
        |import { %s, %s } from "./%s";|expect(%s.%s).toEqual(%s);|%s: %s,|try {
        |const %s = %s.map((%s) => %s);|throw new Error(`missing %s`);""",
}


def zipf_table(words: list[str], scale: int) -> list[str]:
    """Repeat words by 1/rank, so that a uniform draw follows Zipf's law."""
    return [word for rank, word in enumerate(words, start=2) for _ in range(max(1, scale // rank))]


class Faker(random.Random):
    """The only source of randomness: ids, sizes, prose, code and images."""

    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        rare = ["".join(self.choices(SYLLABLES, k=self.randint(2, 4))) for _ in range(20_000)]
        self.word_table = zipf_table(ENGLISH + JARGON + rare, 40_000)
        self.stem_table = zipf_table(JARGON + rare, 30_000)

    def size(self, median: float, sigma: float, most: int) -> int:
        """Draw from a capped log-normal distribution."""
        return max(1, min(most, round(self.lognormvariate(math.log(median), sigma))))

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def uuid(self) -> str:
        return str(uuid.UUID(int=self.getrandbits(128), version=4))

    def hex(self, digits: int) -> str:
        return f"{self.getrandbits(4 * digits):0{digits}x}"

    def api_id(self, prefix: str) -> str:
        alphabet = string.ascii_letters + string.digits
        return prefix + "".join(self.choices(alphabet, k=22))

    def opaque(self, length: int) -> str:
        return base64.b64encode(self.randbytes(length)).decode()

    def identifier(self) -> str:
        return "_".join(self.choices(self.stem_table, k=self.choice((1, 2, 2, 3))))

    def sentence(self, words: int) -> str:
        return " ".join(self.choices(self.word_table, k=words)).capitalize()

    def prose(self, median_words: int) -> str:
        left = self.size(median_words, 1.0, 2_000)
        parts = []
        while left > 0:
            words = self.randint(5, 18)
            left -= words
            quoted = f" `{self.identifier()}`" if self.chance(0.3) else ""
            ending = self.choice((". ", ". ", ". ", ".\n\n", ":\n- ", " — ✓\n"))
            parts.append(self.sentence(words) + quoted + ending)
        return "".join(parts).rstrip("- \n")

    def code(self, language: str, names: list[str], lines: int) -> list[str]:
        templates = [t.strip() for t in STATEMENTS[language].split("|")]
        comment = "# " if language == "py" else "// "
        depth, result = 0, []
        for template in self.choices(templates, k=lines):
            roll = self.random()
            if roll < 0.10:
                result.append("")
            elif roll < 0.20:
                result.append("    " * depth + comment + self.sentence(8))
            else:
                picked = tuple(self.choices(names, k=template.count("%s")))
                result.append("    " * depth + template % picked)
                step = 1 if template[-1] in ":{" else -(roll > 0.7)
                depth = max(0, min(4, depth + step))
        return result

    def png(self) -> str:
        """A valid grey-noise PNG, as incompressible as a screenshot, in base64."""
        width, height = 640, self.size(500, 0.6, 2_000)
        rows = [b"\0" + self.randbytes(width) for _ in range(height)]
        # Stored deflate blocks, because zlib's own output varies by version.
        sizes = struct.pack("<HH", width + 1, (width + 1) ^ 0xFFFF)
        blocks = b"".join(b"\0" + sizes + row for row in rows) + b"\1\0\0\xff\xff"
        checksum = struct.pack(">I", zlib.adler32(b"".join(rows)))
        image = b"\x89PNG\r\n\x1a\n"
        for chunk in (
            b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0),
            b"IDAT\x78\x01" + blocks + checksum,
            b"IEND",
        ):
            image += struct.pack(">I", len(chunk) - 4) + chunk
            image += struct.pack(">I", zlib.crc32(chunk))
        return base64.b64encode(image).decode()
