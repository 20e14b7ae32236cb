#!/bin/sh
# Installs the database servers that the tests need and this machine lacks: from
# conda-forge if micromamba is here, otherwise from Debian's packages if we are root.
# A server that cannot be had is reported, and its tests skip (or fail, with CI=true).
set -u

# Servers refuse to run as root, and the account that runs them cannot enter root's home.
if [ "$(id -u)" = 0 ]; then
	cache=/var/cache/segue
else
	cache=${XDG_CACHE_HOME:-$HOME/.cache}/segue
fi

# provide NAME CONDA_SPEC DEBIAN_PACKAGE: have_NAME says whether the server is there.
provide() {
	"have_$1" && return
	if command -v micromamba >/dev/null; then
		echo "Installing $2 from conda-forge into $cache/$1"
		(umask 022 && micromamba create --quiet --yes --always-copy --prefix "$cache/$1" --channel conda-forge "$2")
		"have_$1" && return
	fi
	if [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null; then
		echo "Installing Debian's $3"
		apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends "$3"
		"have_$1" && return
	fi
	echo "No $1 server, so its tests will be skipped. Install $3, or micromamba, and run this again." >&2
	[ "${CI:-}" != true ] || exit 1
}

have_postgres() {
	[ -n "${SEGUE_TEST_POSTGRES_BIN:-}" ] && return
	command -v initdb >/dev/null && command -v postgres >/dev/null && return
	for server in "$cache/postgres/bin/postgres" /usr/lib/postgresql/*/bin/postgres; do
		[ -x "$server" ] && return
	done
	return 1
}

provide postgres postgresql=18 postgresql
