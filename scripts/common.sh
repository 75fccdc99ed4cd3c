# shellcheck shell=bash
# What the scripts share. All that it prints goes to standard error, which leaves standard output to results.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# install_packages build|ci: whatever is missing of the packages in packages.txt.
install_packages() {
  local package group missing=() as_root=()
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu: install the equivalents of $root/scripts/packages.txt yourself." >&2
    return
  fi
  while read -r package group; do
    [[ $package == [a-z0-9]* && (-z $group || $group == "$1") ]] || continue
    [[ $(dpkg-query --show --showformat='${db:Status-Status}\n' "$package" 2>/dev/null) =~ (^|$'\n')installed ]] ||
      missing+=("$package")
  done <"$root/scripts/packages.txt"
  ((${#missing[@]} > 0)) || return 0

  echo "Installing ${missing[*]}" >&2
  if ((EUID != 0)); then
    as_root=(sudo)
    if ! command -v sudo >/dev/null; then
      echo "That needs root, and there is no sudo. Have an administrator run: apt-get install ${missing[*]}" >&2
      return 1
    fi
  fi
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# build PRESET [TARGET]
build() (
  cd "$root" || exit
  cmake --preset "$1" >&2
  cmake --build --preset "$1" --parallel "$(nproc)" --target "${2:-all}" >&2
)
