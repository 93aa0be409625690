#!/usr/bin/env bash
# Starts PostgreSQL as the official image documents: the same variables, first-start scripts, and change of user.
set -euo pipefail
shopt -s nullglob

[[ ${1:-} != -* ]] || set -- postgres "$@"
[[ ${1:-} == postgres ]] || exec "$@"

mkdir -p "$PGDATA" /var/run/postgresql
# These two may belong to another user, and still serve.
chmod 00700 "$PGDATA" || true
chmod 03775 /var/run/postgresql || true
if ((EUID == 0)); then
    find "$PGDATA" /var/run/postgresql ! -user postgres -exec chown postgres {} +
    exec gosu postgres "$0" "$@"
fi
[[ ! -s $PGDATA/PG_VERSION ]] || exec "$@"

export POSTGRES_USER=${POSTGRES_USER:-postgres}
export POSTGRES_DB=${POSTGRES_DB:-$POSTGRES_USER}
method=${POSTGRES_HOST_AUTH_METHOD:-scram-sha-256}
if [[ -z ${POSTGRES_PASSWORD:-} && $method != trust ]]; then
    echo "Error: a new database needs POSTGRES_PASSWORD, or POSTGRES_HOST_AUTH_METHOD=trust" >&2
    exit 1
fi

# initdb refuses a user id that has no name.
with_name=(env)
if ! getent passwd "$EUID" >/dev/null; then
    names=$(mktemp -d)
    echo "postgres:x:$EUID:$(id -g)::$PGDATA:/bin/false" >"$names/passwd"
    echo "postgres:x:$(id -g):" >"$names/group"
    with_name+=(LD_PRELOAD=libnss_wrapper.so "NSS_WRAPPER_PASSWD=$names/passwd" "NSS_WRAPPER_GROUP=$names/group")
fi
eval "options=(${POSTGRES_INITDB_ARGS:-})"
# shellcheck disable=SC2154 # the eval sets it
"${with_name[@]}" initdb --username="$POSTGRES_USER" --pwfile=<(echo "${POSTGRES_PASSWORD:-}") "${options[@]}"
echo "host all all all $method" >>"$PGDATA/pg_hba.conf"

# Until the scripts have run, the server answers on its socket alone.
pg_ctl --wait --options "$(printf '%q ' "${@:2}" -c listen_addresses= -p "${PGPORT:-5432}")" start
sql() {
    PGHOST='' PGPASSWORD=${POSTGRES_PASSWORD:-} psql --no-psqlrc --no-password -v ON_ERROR_STOP=1 --username "$POSTGRES_USER" "$@"
}
[[ $POSTGRES_DB == postgres ]] || sql --dbname postgres -v name="$POSTGRES_DB" <<<'CREATE DATABASE :"name"'
for file in /docker-entrypoint-initdb.d/*; do
    # shellcheck disable=SC1090 # the user's own scripts
    case $file in
        *.sh) if [[ -x $file ]]; then "$file"; else source "$file"; fi ;;
        *.sql) sql --dbname "$POSTGRES_DB" --file "$file" ;;
        *.sql.gz) gunzip -c "$file" | sql --dbname "$POSTGRES_DB" ;;
    esac
done
PGUSER=$POSTGRES_USER pg_ctl --wait --mode fast stop
exec "$@"
