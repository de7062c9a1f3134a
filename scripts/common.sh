# shellcheck shell=bash
# What the scripts share: installing Debian packages and building. Sourced, not run.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cd "$root"
# Debian's own interpreter, which is the one that sees Debian's Python packages.
# shellcheck disable=SC2034
python=/usr/bin/python3

# package_names NAME|PATH...: a path stands for the names in that file, one a line.
package_names() {
	local word
	for word in "$@"; do
		if [[ $word == */* ]]; then grep '^[^#]' "$word"; else echo "$word"; fi
	done | sort -u
}

# install_packages NAME|PATH...: installs those that are missing, and has systemd start none of them.
# A script calls it once, so that a user who may not install gets the whole list at once.
install_packages() {
	local names missing=() name present as_root=() install=(apt-get install --no-install-recommends)
	mapfile -t names < <(package_names "$@")
	if ! command -v dpkg-query >/dev/null; then
		echo "Not Debian: install the equivalents of these yourself: ${names[*]}" >&2
		return
	fi
	# A package also counts as installed when another provides it.
	present=$(dpkg-query -W -f '${db:Status-Status} ${Package} ${Provides}\n' |
		sed -n 's/^installed / /p' | tr ',\n' '  ')
	for name in "${names[@]}"; do
		[[ "$present " == *" $name "* ]] || missing+=("$name")
	done
	((${#missing[@]})) || return 0
	echo "These packages are missing: ${missing[*]}" >&2
	((EUID == 0)) || as_root=(sudo)
	if ((EUID != 0)) && ! { command -v sudo >/dev/null && sudo true; }; then
		echo "As root, run: apt-get update && ${install[*]} ${missing[*]}" >&2
		exit 1
	fi
	# One broken source must not stop an install that needs nothing from it.
	"${as_root[@]}" apt-get update -qq >&2 || true
	"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive SYSTEMD_OFFLINE=1 \
		"${install[@]}" -y -qq "${missing[@]}" >&2
}

# build FOLDER TARGET [CMAKE OPTION...]
build() {
	cmake -S "$root" -B "$1" -G Ninja --log-level=WARNING "${@:3}" >/dev/null
	cmake --build "$1" --target "$2" >&2
}
