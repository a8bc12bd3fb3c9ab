#!/usr/bin/env bash
# shapes.sh NAME...: runs those shapes of tests/hosts/leaks_shapes side by side. Leaves what `leaks`
# says while each runs in NAME.json, NAME.txt and NAME.status, and its profiles in NAME/. A name that
# ends in +mmap has its mappings recorded.
set -euo pipefail

examine() {
    local name=$1 mmap=0 pid status=0
    [[ $name == *+mmap ]] && mmap=1
    mkdir "$name"
    coproc host {
        HEAPSIEVE_OUTPUT=$name/%p.heap HEAPSIEVE_SEED=1 HEAPSIEVE_MMAP=$mmap LD_PRELOAD=$LIBRARY \
            exec "$HOSTS/leaks_shapes" "${name%+mmap}"
    }
    local input=${host[1]} job=$!
    read -r pid <&"${host[0]}"
    "$HEAPSIEVE" leaks "$pid" --format json --fail-above 1M >"$name.json" || status=$?
    echo "$status" >"$name.status"
    "$HEAPSIEVE" leaks "$pid" >"$name.txt"
    exec {input}>&-
    wait "$job"
}

jobs=()
for name in "$@"; do
    examine "$name" &
    jobs+=($!)
done
for job in "${jobs[@]}"; do wait "$job"; done
