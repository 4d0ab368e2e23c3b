"""Derive the built-in price table from published lists.

    python3 scripts/prices.py ARCHIVE...

Each ARCHIVE is a wheel of litellm (`pip download --no-deps litellm`) or a tarball of Pi's model list
(`npm pack @earendil-works/pi-ai`). A later one only adds models that the earlier ones lack.
"""

import datetime
import json
import re
import sys
import tarfile
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Fields = dict[str, Any]
Listed = Iterator[tuple[str, Fields]]

TABLE = Path(__file__).parent.parent / "src/analysis/cost/prices.json"
MAKERS = {"anthropic", "openai", "gemini", "xai", "deepseek", "moonshot", "zai", "minimax"}
# The models that agents run on; the lists also have speech, search and fine-tuned ones.
FAMILIES = re.compile(
    r"claude-|gpt-[4-9]|o[134]|codex-|gemini-[2-9]|grok-(code|4(\.\d)?$)|deepseek-|kimi-|glm-|minimax-"
)
OTHERS = re.compile(
    r"audio|live|realtime|transcribe|search|tts|image|robotics|computer-use|vision|healthcare|law|rosalind"
)
# Bedrock's regional profiles cost more than the maker's own price.
REGIONAL = re.compile(r"(us|eu|apac|au|jp|us-gov)\.anthropic\.claude-")
RATES = {
    "input": "input_cost_per_token",
    "output": "output_cost_per_token",
    "cacheRead": "cache_read_input_token_cost",
    "cacheWrite": "cache_creation_input_token_cost",
}
USED = re.compile(rf"({'|'.join(RATES.values())})(_above_1hr)?(_above_\d+k_tokens)?(_priority)?")


def of_litellm(wheel: Path) -> Listed:
    models = json.loads(zipfile.ZipFile(wheel).read("litellm/model_prices_and_context_window_backup.json"))
    for key, fields in models.items():
        if fields.get("litellm_provider") in MAKERS or REGIONAL.match(key):
            used = {name: rate for name, rate in fields.items() if USED.fullmatch(name)}
            if fast := fields.get("provider_specific_entry", {}).get("fast"):
                used["provider_specific_entry"] = {"fast": fast}
            yield key.rpartition("/")[2].lower(), used


def of_pi(tarball: Path) -> Listed:
    with tarfile.open(tarball) as archive:
        for maker in ("anthropic", "openai", "google"):
            listing = archive.extractfile(f"package/dist/providers/data/{maker}.json")
            assert listing is not None
            for model in (model for api in json.load(listing).values() for model in api.values()):
                tiers = {
                    f"_above_{tier['inputTokensAbove'] // 1000}k_tokens": tier
                    for tier in model["cost"].get("tiers", [])
                }
                yield (
                    model["id"],
                    {
                        name + suffix: float(f"{rates[own] / 1e6:.6g}")
                        for suffix, rates in {"": model["cost"], **tiers}.items()
                        for own, name in RATES.items()
                        if rates.get(own)
                    },
                )


def undated(name: str) -> str:
    return re.sub(r"-20\d\d-?\d\d-?\d\d$", "", name)


def derive(archives: list[Path]) -> dict[str, Fields]:
    table: dict[str, Fields] = {}
    for archive in archives:
        source = re.sub(r"(?<=\d)(-\D.*\.whl|\.tgz)$", "", archive.name)
        earlier = set(table)
        for name, fields in of_litellm(archive) if archive.suffix == ".whl" else of_pi(archive):
            is_wanted = (FAMILIES.match(name) or REGIONAL.match(name)) and not OTHERS.search(name)
            is_known = undated(name) in earlier
            if is_wanted and not is_known and fields.get(RATES["input"]) and fields.get(RATES["output"]):
                table.setdefault(name, {"source": source, **fields})
    return {name: row for name, row in table.items() if name == undated(name) or row != table.get(undated(name))}


def main() -> None:
    table = derive([Path(name) for name in sys.argv[1:]])
    if not table:
        sys.exit(__doc__)
    rows = ",\n".join(f"{json.dumps(name)}: {json.dumps(table[name], separators=(',', ':'))}" for name in sorted(table))
    TABLE.write_text(f'{{"date": "{datetime.date.today()}", "models": {{\n{rows}\n}}}}\n')


if __name__ == "__main__":
    main()
