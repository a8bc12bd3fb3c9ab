#!/usr/bin/env bash
# Piles keys into a Redis on a socket in the current directory, and then has it evict. Runs the
# commands of the guide in docs/leaks.md along the way.
set -euo pipefail
PATH=$BUILD:$PWD:$PATH
keys=0

client() {
    redis-cli -s redis.sock "$@"
}

# Adds keys at up to 5 MB a second, for as long as the server is there.
load() {
    while [[ -S redis.sock ]]; do
        seq "$keys" $((keys + 249)) | awk '{ printf "SET key:%d %01000d\r\n", $1, $1 }'
        keys=$((keys + 250))
        sleep 0.05
    done
}

# The guide's shell blocks, one command a line. The first attaches to the service.
mapfile -t guide < <(awk '/^## / { under = $0 == "## My service keeps growing" }
    /^```/ { on = $0 == "```sh"; next } under && on' "$SOURCE/docs/leaks.md")

# Redis is one binary that acts by its name, and redis-tools has it under another.
ln -s "$(command -v redis-check-rdb)" redis-server
printf 'port 0\nunixsocket redis.sock\nsave ""\nlogfile redis.log\n' >redis.conf
redis-server redis.conf &
PID=$!
trap 'kill "$PID"' EXIT
until client ping >/dev/null 2>&1; do
    kill -0 "$PID"
    sleep 0.02
done
eval "${guide[0]} --output ."

SECONDS=0
load | client --pipe >/dev/null 2>&1 &
sleep 3
heapsieve leaks "$PID" --format json >piling.json
for command in "${guide[@]:1}"; do
    # The guide's limit is one that this server breaks.
    [[ $command == *--fail-above* ]] && command="{ $command; } && exit 1 || ((\$? == 1))"
    eval "$command" >>guide.txt
done

used=$(client info memory | awk -F '[:\r]' '$1 == "used_memory" { print $2 }')
client config set maxmemory-policy allkeys-lru maxmemory "$used"
# Its table may have doubled at the last moment, and is not overdue until as long again has passed.
sleep $((SECONDS * 3 / 2 + 1))
heapsieve leaks "$PID" --format json >evicting.json
client info stats >info.txt
