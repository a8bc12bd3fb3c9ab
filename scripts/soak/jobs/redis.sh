#!/usr/bin/env bash
# The test suite's job: fills a server, and has it fork to save.
# shellcheck source=/dev/null
. "$SOURCE/tests/programs/redis.sh"
