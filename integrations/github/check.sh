#!/usr/bin/env bash
# The one step of action.yml, which gives it TRACE and FLAGS. It exits as `check` does.
set -euo pipefail
: "${TRACE:?the action needs the input trace}"

# GitHub drops the whole of a step's page if it is over 1 MiB.
PAGE_BYTES=1000000

# xargs undoes quotes and runs nothing that it reads.
words=$(xargs printf '%s\n' <<<"$FLAGS")
check=(check --report github)
while IFS= read -r word; do
    [ -z "$word" ] || check+=("$word")
done <<<"$words"

program=agentdbg
if ! command -v "$program" >/dev/null; then
    # The quick build, since building is nearly all of the time; and away from the project's own Rust settings.
    (cd "$GITHUB_ACTION_PATH" && cargo install --quiet --locked --profile try --no-default-features --path . --root "$RUNNER_TEMP/agentdbg")
    program=$RUNNER_TEMP/agentdbg/bin/agentdbg
fi

page=$(mktemp)
trap 'rm -f "$page"' EXIT
status=0
"$program" "${check[@]}" --report markdown="$page" -- "$TRACE" || status=$?
if [ "$status" -gt 1 ]; then
    printf '## The run could not be checked\n\nThe log of this step says why.\n' >"$page"
else
    { echo; "$program" summary --format md -- "$TRACE" || echo "There is no summary. The log of this step says why."; } >>"$page"
fi

head -c "$PAGE_BYTES" "$page" >>"$GITHUB_STEP_SUMMARY"
if [ "$(wc -c <"$page")" -gt "$PAGE_BYTES" ]; then
    printf '\n\nThe page ends here; "agentdbg summary --format md" gives the rest.\n' >>"$GITHUB_STEP_SUMMARY"
fi
exit "$status"
