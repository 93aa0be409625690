#!/bin/sh
# Starts Redis as the official image documents: options or a file may stand alone, and root becomes the user redis.
set -eu

case ${1:-} in -* | *.conf) set -- redis-server "$@" ;; esac
[ "${1:-}" = redis-server ] || exec "$@"
if [ "$(id -u)" = 0 ]; then
    find . ! -user redis -exec chown redis {} +
    exec setpriv --reuid redis --regid redis --clear-groups "$0" "$@"
fi
umask 0077
# The official image compiles this default in, and Debian's program does not.
exec "$@" --protected-mode no
