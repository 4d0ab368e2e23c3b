#!/bin/sh
# Makes the small repository that examples/shop-run.jsonl worked in, with that run's work committed: make-shop.sh DIR
set -e
git init -q -b main "${1:?name a new folder}"
cd "$1"

commit() {
    git add -A
    GIT_AUTHOR_DATE=$1 GIT_COMMITTER_DATE=$1 git -c user.name=Example -c user.email=example@example.com commit -qm "$2"
}

cat > price.sh <<'END'
# Prices are in cents.
shipping() {
    if [ "$1" -ge 5000 ]; then echo 0; else echo 490; fi
}

total() {
    echo $(($1 + $(shipping "$1")))
}
END
cat > test.sh <<'END'
. ./price.sh
[ "$(total 1000)" = 1490 ] || { echo "FAIL: a small order pays for shipping"; exit 1; }
[ "$(total 5000)" = 5000 ] || { echo "FAIL: an order of 50.00 ships free"; exit 1; }
END
echo "# Shop" > README.md
commit 2026-03-02T09:00:00Z "Start the shop"

cat > price.sh <<'END'
# Prices are in cents.
FREE_FROM=5000
FEE=490

shipping() {
    if [ "$1" -gt "$FREE_FROM" ]; then echo 0; else echo "$FEE"; fi
}

discount() {
    echo $(($1 - $1 * $2 / 100))
}

total() {
    echo $(($1 + $(shipping "$1")))
}
END
printf '# Shop\n\nA discount is a share in per cent.\nShipping is set by FREE_FROM and FEE.\n' > README.md
commit 2026-03-02T11:00:00Z "Add discounts, and name the numbers"
