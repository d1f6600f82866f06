# shellcheck shell=bash
# Sourced by the other scripts here, which get the servers and tools of the tests, and run those.
# shellcheck source=../../scripts/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../scripts/common.sh"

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
