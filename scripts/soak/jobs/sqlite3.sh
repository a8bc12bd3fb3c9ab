#!/usr/bin/env bash
# Fills, indexes and groups a table in a file.
profiled sqlite3 orders.db <"$SOURCE/scripts/workloads/orders.sql"
profiled sqlite3 orders.db 'PRAGMA integrity_check' .sha3sum
rm orders.db
