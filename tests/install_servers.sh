#!/bin/sh
# Installs Redis and PostgreSQL from the system's packages if they are missing. Tests start their own.
set -eu

if command -v redis-server >/dev/null && [ -x "$(pg_config --bindir 2>/dev/null)/initdb" ]; then
    exit 0
fi
if command -v apt-get >/dev/null; then
    [ "$(id -u)" = 0 ] && sudo= || sudo=sudo
    $sudo apt-get update -qq
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq redis-server postgresql
elif command -v brew >/dev/null; then
    brew install redis postgresql@17
    brew link postgresql@17
else
    echo "The tests need Redis and PostgreSQL: install them with your package manager." >&2
    exit 1
fi
