# shellcheck shell=bash
# What the scripts share: installing Debian packages and building. Sourced, not run.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cd "$root"
# Debian's own interpreter, which is the one that sees Debian's Python packages.
# shellcheck disable=SC2034
python=/usr/bin/python3

# install_packages NAME...: installs those that are missing, and has systemd start none of them.
install_packages() {
	local missing=() name present as_root=()
	if ! command -v dpkg-query >/dev/null; then
		echo "Not Debian: install the equivalents of these yourself: $*" >&2
		return
	fi
	# A package also counts as installed when another provides it, as some builds of nodejs do npm.
	present=$(dpkg-query -W -f '${db:Status-Status} ${Package} ${Provides}\n' |
		sed -n 's/^installed / /p' | tr ',\n' '  ')
	for name in "$@"; do
		[[ "$present " == *" $name "* ]] || missing+=("$name")
	done
	((${#missing[@]})) || return 0
	((EUID == 0)) || as_root=(sudo)
	if ((EUID != 0)) && ! command -v sudo >/dev/null; then
		echo "Packages are missing. As root, run: apt-get install ${missing[*]}" >&2
		exit 1
	fi
	echo "Installing ${missing[*]}" >&2
	"${as_root[@]}" apt-get update -qq >&2
	"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive SYSTEMD_OFFLINE=1 \
		apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# install_listed FILE...: the same for files of package names, one a line.
install_listed() {
	local names
	mapfile -t names < <(sort -u "$@" | grep -v '^#' | grep .)
	install_packages "${names[@]}"
}

# build FOLDER TARGET [CMAKE OPTION...]
build() {
	cmake -S "$root" -B "$1" -G Ninja --log-level=WARNING "${@:3}" >/dev/null
	cmake --build "$1" --target "$2" >&2
}
