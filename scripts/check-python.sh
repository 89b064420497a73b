#!/bin/bash
# Checks the format and lints of all Python files, and the types of those that are not tests.
# `scripts/setup.sh all` installs the tools.
set -euo pipefail
cd "$(dirname "$0")/.."

tools=target/python-tools/bin
$tools/ruff format --check
$tools/ruff check
# One at a time, because most are called run.py.
find . \( -name target -o -name tests -o -name '.?*' \) -prune -o -name '*.py' -print0 |
  xargs -0 -n1 $tools/mypy --no-error-summary
