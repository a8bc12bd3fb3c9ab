#!/usr/bin/env bash
# Sourced by test_programs.c, which defines `profiled`. Fills a server on a socket in the current
# directory, has it fork to save, prints what it holds, and ends with the server's status.

client() {
    redis-cli -s redis.sock "$@"
}

# Retries a command until it succeeds, for as long as the server lives.
await() {
    until "$@" >/dev/null 2>&1; do
        kill -0 "$server" || exit 1
        sleep 0.02
    done
}

save_has_ended() {
    client info persistence | grep -q rdb_bgsave_in_progress:0
}

# Redis is one binary that acts by its name, and redis-tools has it under another.
ln -s "$(command -v redis-check-rdb)" redis-server
profiled ./redis-server --port 0 --unixsocket redis.sock --save '' --logfile redis.log \
    --enable-debug-command local &
server=$!
await client ping

seq 0 19999 | awk '{ printf "SET key:%d %0500d\r\nLPUSH list item:%d\r\n", $1, $1, $1 }' |
    client --pipe
client bgsave
await save_has_ended
client info persistence | grep rdb_last_bgsave_status
client lindex list 0
client debug digest
client flushall async
client shutdown nosave
wait "$server"
