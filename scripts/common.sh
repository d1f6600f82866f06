# shellcheck shell=bash
# Sourced by the other scripts. They report on stderr, and keep stdout for their result.
set -euo pipefail
shopt -s inherit_errexit
cd "$(dirname "${BASH_SOURCE[0]}")/.."

PG_CONFIG=${PG_CONFIG:-pg_config}
# This checkout's private servers and tools. They are not in the checkout, because root's servers
# run as nobody, who may be unable to enter it.
PRIVATE=/var/tmp/bet_uid-$(id -u)-$(pwd -P | cksum | cut -d' ' -f1)

say() { echo "==> $*" >&2; }
die() {
  echo "error: $*" >&2
  exit 1
}
have() { command -v "$1" >/dev/null; }

# The tests' own programs talk to a server, and need no pgrx.
run_tests() { cargo test --ignore-rust-version --no-default-features "$@"; }

version() { sed -n 's/^version = "\(.*\)"/\1/p'; }
releases() { awk '/^[0-9]/ { print $1 }' sql/released/list; }
earlier_releases() { releases | grep -vxF "$(version <Cargo.toml)"; }
refuse_released_version() {
  [[ $(releases) == "$(earlier_releases)" ]] ||
    die "$(version <Cargo.toml) is released, so its scripts cannot change. Raise the version in Cargo.toml first."
}
# Succeeds if the release given had the SQL edition.
has_sql_edition() { grep -qF " $1/bet_uid.sql" sql/released/list; }
majors() { cat pgrx-config/majors; }
major_of() { "$1" --version 2>/dev/null | sed -E 's/^PostgreSQL ([0-9]+).*/\1/'; }

# Prints the major given, or else that of PG_CONFIG, or else the distribution's, if we support it.
wanted_major() {
  local major=${1:-}
  [[ $major ]] || major=$(major_of "$PG_CONFIG") || true
  if [[ ! $major ]]; then
    [[ $PG_CONFIG == pg_config ]] || die "PG_CONFIG names $PG_CONFIG, which does not run"
    have apt-get || die "found no pg_config; set PG_CONFIG"
    update_private_apt
    major=$(private apt-cache depends postgresql | sed -n 's/.*Depends: postgresql-\([0-9]*\)$/\1/p')
  fi
  [[ " $(majors) " == *" $major "* && $major != *" "* ]] || die "PostgreSQL $major is not one of $(majors)"
  echo "$major"
}

make_private() {
  (umask 022 && mkdir -p "$PRIVATE")
  [[ -O $PRIVATE && ! -L $PRIVATE ]] || die "$PRIVATE belongs to someone else"
}

# Locks a file on descriptor 9 until the script ends. The second argument says whom it may wait for.
# A command that may leave a process behind runs with 9>&-, so that the lock does not stay with it.
take_turn() {
  mkdir -p "$(dirname "$1")"
  exec 9>"$1"
  flock -n 9 || { say "Waiting for $2 to end" && flock 9; }
}

libraries_of() { dpkg-deb -f "$1" Depends | tr , '\n' | awk '/^ *(lib|zlib|tzdata)/ && $1 !~ /-dev$/ { print $1 }'; }

# Runs apt-get or apt-cache on package lists of our own, which any user can fetch.
private() {
  "$1" -o Dir::State::Lists="$PRIVATE/apt/lists" -o Dir::Cache="$PRIVATE/apt" \
    -o APT::Sandbox::User="$(id -un)" "${@:2}"
}

update_private_apt() {
  make_private
  mkdir -p "$PRIVATE/apt/lists/partial"
  [[ -z $(find "$PRIVATE/apt" -maxdepth 1 -name updated -mmin -60) ]] || return 0
  private apt-get update -qq >&2 || say "Some package lists could not be fetched"
  touch "$PRIVATE/apt/updated"
}

# Fetches other package lists from the machine's Debian mirror into a folder, for from_sources. The
# second argument is a line of sources.list, as a format of `apt-get indextargets`.
use_sources() {
  update_private_apt
  mkdir -p "$1/lists/partial"
  private apt-get indextargets --format "$2" 'Label: Debian' | sort -u >"$1/sources.list"
  from_sources "$1" update
}

from_sources() {
  private apt-get -qq -o Dir::State::Lists="$1/lists" -o Dir::Cache="$1" -o Dir::Etc::SourceList="$1/sources.list" \
    -o Dir::Etc::SourceParts=/dev/null "${@:2}" >&2
}
