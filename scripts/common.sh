# shellcheck shell=bash
# Sourced by the other scripts. They report on stderr, and keep stdout for their result.
set -euo pipefail
shopt -s inherit_errexit
cd "$(dirname "${BASH_SOURCE[0]}")/.."

PG_CONFIG=${PG_CONFIG:-pg_config}
PGRX_VERSION=$(sed -n 's/^pgrx = .*"=\([0-9.]*\)".*/\1/p' Cargo.toml)
PGRX_ROOT=${XDG_CACHE_HOME:-$HOME/.cache}/bet_uid/cargo-pgrx-$PGRX_VERSION
PATH=$PGRX_ROOT/bin:$PATH

say() { echo "==> $*" >&2; }
die() {
  echo "error: $*" >&2
  exit 1
}

version() { sed -n 's/^version = "\(.*\)"/\1/p'; }
majors() { cat pgrx-config/majors; }
major_of() { "$1" --version | sed -E 's/^PostgreSQL ([0-9]+).*/\1/'; }

# Whether this pg_config belongs to a server and its headers, and not only to a client.
has_server() {
  command -v "$1" >/dev/null && [[ -x $("$1" --bindir 2>/dev/null)/postgres ]] &&
    [[ -f $("$1" --includedir-server)/postgres.h ]]
}

# Where this checkout's private servers live. It is not in the checkout, because root's servers run
# as nobody, who may be unable to enter it.
servers_dir() { echo "/var/tmp/bet_uid-$(id -u)-$(pwd -P | cksum | cut -d' ' -f1)"; }
