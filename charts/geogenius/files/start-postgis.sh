# Starts the evaluation database, and initializes it first if the volume is empty.
set -euo pipefail

# Runs the SQL from standard input on a temporary server, which neither clients nor probes can connect to.
run_admin_sql() { # DATA_DIRECTORY
  pg_ctl start --silent -D "$1" --timeout 1800 -o "-p 5433 -k $PGHOST -h '' -c log_min_error_statement=panic"
  psql --quiet -p 5433 -U postgres -v ON_ERROR_STOP=1 postgres
  pg_ctl stop --silent -D "$1"
}

if [[ ! -d $PGDATA ]]; then
  # Initialize a temporary directory and rename it, so that an interrupted start leaves no partial $PGDATA.
  temporary_directory=$PGDATA.new
  rm -rf "$temporary_directory"
  # initdb requires a passwd entry, which a uid that the platform assigns may not have.
  echo "geogenius:x:$(id -u):$(id -g)::/tmp:/bin/false" >/tmp/passwd
  LD_PRELOAD=libnss_wrapper.so NSS_WRAPPER_PASSWD=/tmp/passwd NSS_WRAPPER_GROUP=/etc/group \
    initdb -D "$temporary_directory" --username postgres --locale C.UTF-8 \
    --auth-local trust --auth-host scram-sha-256 --no-instructions
  echo 'host geogenius geogenius all scram-sha-256' >>"$temporary_directory/pg_hba.conf"
  run_admin_sql "$temporary_directory" <<'END'
CREATE ROLE geogenius LOGIN;
CREATE DATABASE geogenius OWNER geogenius;
\connect geogenius
CREATE EXTENSION postgis;
END
  mv "$temporary_directory" "$PGDATA"
fi

chmod 700 "$PGDATA" # fsGroup may have added group write access, which PostgreSQL rejects
# These lock files contain the PIDs of an earlier container, which may match unrelated processes in this one.
rm -f "$PGDATA/postmaster.pid" "$PGHOST"/.s.PGSQL.*.lock
run_admin_sql "$PGDATA" <<'END'
\getenv password PASSWORD
ALTER ROLE geogenius PASSWORD :'password';
END
exec postgres -h '*' -k "$PGHOST" -c max_wal_size=2GB
