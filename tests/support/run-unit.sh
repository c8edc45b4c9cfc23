#!/bin/bash
# run-unit.sh PROGRAM RANKS: runs a cmocka program in an empty folder.
# shellcheck source=tests/support/lib.sh
source "$(dirname "$0")/lib.sh"

# A rank that went on after a failed assertion would leave the others waiting.
(($2 == 1)) || export CMOCKA_TEST_ABORT=1
TEST_TIMEOUT=280 launch "$2" "$1"
