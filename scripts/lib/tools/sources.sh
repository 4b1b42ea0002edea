# shellcheck shell=bash disable=SC2154
# The places a tool can come from. Each from_* puts the described tool's programs in $work/bin, or fails.
# They are called as conditions, where `set -e` is off, so each step checks for itself.

from_path() {
  local program found
  for program in "${programs[@]}"; do
    found=$(type -P "$program") && found=$(realpath "$found") || return 1
    # Our own folder may be on PATH, and a link to itself would replace the program.
    [[ $found != "$TOOLS"/* ]] && ln -s "$found" "$work/bin/$program" || return 1
  done
}

from_conda() {
  ((${#conda_packages[@]})) && command -v micromamba >/dev/null || return 1
  # The programs find their libraries relative to the environment, so it stays and we link into it.
  local environment=$TOOLS/conda/$1 program
  rm -rf "$environment"
  if ! micromamba create --yes --quiet --root-prefix "$work/mamba" --prefix "$environment" \
    --override-channels --channel conda-forge "${conda_packages[@]}" >&2; then
    rm -rf "$environment"
    say "micromamba could not install ${conda_packages[*]}"
    return 1
  fi
  for program in "${programs[@]}"; do ln -s "$environment/bin/$program" "$work/bin" || return 1; done
}

# apt has parsed both of its source formats for us, and knows which entry is Debian's own.
debian_mirror() {
  # shellcheck disable=SC2016
  apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sed -n 1p | grep . ||
    # Before the first update it knows no origins: go by the suite's name.
    apt-get indextargets --no-release-info --format '$(REPO_URI) $(RELEASE)' |
    awk '$2 ~ /^(bookworm|trixie|stable|oldstable)$/ && $1 ~ /\/debian\/?$/ && !seen++ {print $1}' | grep .
}

# Debian 13's builds run on 12. apt checks their signatures, with lists of its own, and they are only unpacked.
from_debian() {
  local keyring=/usr/share/keyrings/debian-archive-keyring.gpg apt=$work/apt mirror program
  [[ $debian_package && -f $keyring ]] && command -v apt-get >/dev/null || return 1
  local options=(-qq "-oDir::Etc::SourceList=$apt/sources.list" -oDir::Etc::SourceParts=/dev/null
    "-oDir::State::Lists=$apt/lists" "-oDir::Cache=$apt/cache" "-oAPT::Sandbox::User=$(id -un)"
    -oAcquire::Languages=none -oAcquire::Retries=2)
  if [[ ! -e $apt/updated ]]; then
    mirror=$(debian_mirror) || { say "apt's sources name no Debian mirror to take $debian_package from"; return 1; }
    mkdir -p "$apt"/{lists/partial,cache}
    echo "deb [signed-by=$keyring] $mirror trixie main" >"$apt/sources.list"
    apt-get "${options[@]}" --error-on=any update >&2 || { say "could not read Debian 13 at $mirror"; return 1; }
    touch "$apt/updated"
  fi
  if ! (cd "$apt" && apt-get "${options[@]}" download "$debian_package" >&2 && dpkg -x "$debian_package"_*.deb .); then
    say "could not get Debian 13's $debian_package"
    return 1
  fi
  for program in "${programs[@]}"; do mv "$apt/usr/bin/$program" "$work/bin" || return 1; done
}

download() {
  local url=https://$1 protocols="=https"
  [[ ! ${NODESTEWARD_MIRROR:-} ]] || url=${NODESTEWARD_MIRROR%/}/$1 protocols="=http,https,file"
  curl --fail --silent --show-error --location --proto "$protocols" --retry 2 --connect-timeout 20 \
    --speed-limit 1000 --speed-time 60 --output "$2" "$url" </dev/null || { say "could not download $url"; return 1; }
}

# Prints the checksum of the file named $2 in list $1. A list is a bare checksum, or sha256sum's lines, signed or not.
published_checksum() {
  awk -v name="$2" '{sub(/\r$/, ""); sub(/^\*/, "", $2)}
    length($1) == 64 && ($2 == name || (NR == 1 && $2 == "")) {print tolower($1); exit}' "$1"
}

download_checked() {
  local file=$1 list=$2 target=$3 expected actual
  download "$list" "$target.sums" || return 1
  expected=$(published_checksum "$target.sums" "${file##*/}")
  [[ $expected ]] || { say "$list has no checksum for ${file##*/}"; return 1; }
  download "$file" "$target" || return 1
  actual=$(sha256sum <"$target")
  [[ ${actual%% *} == "$expected" ]] ||
    { say "$file has checksum ${actual%% *}, but $list says $expected; not using it"; return 1; }
}

from_release() {
  local files file list name program found unpacked=$work/release/$1
  files=$(release_files "$1") && mkdir -p "$unpacked" || return 1
  while read -r file list; do
    name=${file##*/}
    download_checked "$file" "$list" "$work/download" || return 1
    if [[ $name == *.tar.gz ]]; then
      tar --no-same-owner -C "$unpacked" -xzf "$work/download" || return 1
    else
      mv "$work/download" "$unpacked/${name%.*}" || return 1 # runc.amd64 is runc
    fi
  done <<<"$files"
  for program in "${programs[@]}"; do
    found=$(find "$unpacked" -type f -name "$program" -print -quit)
    [[ $found ]] || { say "the release of $1 $version has no $program"; return 1; }
    chmod 755 "$found" && mv "$found" "$work/bin" || return 1
  done
}
