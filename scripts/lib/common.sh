# shellcheck shell=bash
# What every script here needs: where things are, how to complain, how to become root.

CHECKOUT=$(cd "${BASH_SOURCE[0]%/*}/../.." && pwd -P)
TOOLS=$(realpath -m "${NODESTEWARD_TOOLS:-/var/cache/nodesteward/tools}")
export CHECKOUT TOOLS

say() { echo "${0##*/}: $*" >&2; }
die() { say "$@"; exit 1; }

# Replaces this process with the given command under sudo, unless it is root already.
# sudo resets the environment, so PATH, proxies and our own settings are passed by hand.
rerun_as_root() {
  ((EUID != 0)) || return 0
  command -v sudo >/dev/null || die "this needs root and there is no sudo; run it as root: $*"
  local name settings=()
  for name in $(compgen -e); do
    case $name in
      PATH | CLUSTER_* | NODESTEWARD_* | *_proxy | *_PROXY) settings+=("$name=${!name}") ;;
    esac
  done
  exec sudo env "${settings[@]}" "$@"
}
