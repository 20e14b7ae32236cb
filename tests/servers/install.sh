#!/bin/sh
# Installs the database servers, PgBouncer and sysbench, which the tests need, where they are missing: from
# conda-forge if micromamba is here, otherwise from Debian's packages if we are root.
# A server that cannot be had is reported, and its tests skip (or fail, with CI=true).
set -u

# Servers refuse to run as root, and the account that runs them cannot enter root's home.
if [ "$(id -u)" = 0 ]; then
	cache=/var/cache/segue
else
	cache=${XDG_CACHE_HOME:-$HOME/.cache}/segue
fi

# provide NAME CONDA_SPECS DEBIAN_PACKAGES: have_NAME says whether it is there. Either source may be "".
provide() {
	"have_$1" && return
	if [ -n "$2" ] && command -v micromamba >/dev/null; then
		echo "Installing $2 from conda-forge into $cache/$1"
		# shellcheck disable=SC2086 # a list of packages
		(umask 022 && micromamba create --quiet --yes --always-copy --prefix "$cache/$1" --channel conda-forge $2)
		"have_$1" && return
	fi
	if [ -n "$3" ] && [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null; then
		echo "Installing Debian's $3"
		# shellcheck disable=SC2086 # a list of packages
		apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends $3
		"have_$1" && return
	fi
	echo "No $1, so its tests will be skipped. Install ${3:-$1}${2:+, or micromamba,} and run this again." >&2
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

have_mysql() {
	[ -n "${SEGUE_TEST_MYSQL_BIN:-}" ] && return
	for server in "$cache/mysql/bin/mysqld" mysqld /usr/sbin/mysqld; do
		# MariaDB installs a mysqld too.
		"$server" --version 2>/dev/null | grep -qv MariaDB && return
	done
	return 1
}

have_mariadb() {
	[ -n "${SEGUE_TEST_MARIADB_BIN:-}" ] || command -v mariadbd >/dev/null || [ -x /usr/sbin/mariadbd ]
}

have_mongodb() { [ -x "$cache/mongodb/bin/mongod" ] || command -v mongod >/dev/null; }

have_moto() { [ -x "$cache/moto/bin/moto_server" ]; }

have_pgbouncer() {
	for server in "$cache/pgbouncer/bin/pgbouncer" pgbouncer /usr/sbin/pgbouncer; do
		"$server" --version >/dev/null 2>&1 && return
	done
	return 1
}

# Installing Debian's package would start a system service, so only its libraries are installed, and it is unpacked.
unpack_pgbouncer() (
	echo "Unpacking Debian's pgbouncer into $cache/pgbouncer"
	umask 022
	download=$(mktemp -d) || exit
	trap 'rm -rf "$download"' EXIT
	cd "$download" && apt-get update -qq || exit
	libraries=$(apt-cache depends pgbouncer | awk '$1 == "Depends:" && $2 ~ /^lib/ { print $2 }')
	# shellcheck disable=SC2086 # a list of packages
	DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends --no-upgrade $libraries &&
		apt-get download -qq pgbouncer && dpkg-deb --extract pgbouncer_*.deb . &&
		install -D usr/sbin/pgbouncer "$cache/pgbouncer/bin/pgbouncer"
)

have_sysbench() { command -v sysbench >/dev/null; }

provide postgres postgresql=18 postgresql
provide mysql mysql-server=8.4 ""
# The core packages hold the programs, and no system service.
provide mariadb "" "mariadb-server-core mariadb-client-core"
provide mongodb mongodb=8.0 ""
# moto emulates DynamoDB. PyPI has it too.
moto=5.1.22
if ! have_moto && ! command -v micromamba >/dev/null; then
	echo "Installing moto $moto from PyPI into $cache/moto"
	(umask 022 && python3 -m venv "$cache/moto" && "$cache/moto/bin/pip" install --quiet "moto[server]==$moto")
fi
provide moto "moto=$moto flask flask-cors" ""
if ! have_pgbouncer && [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null; then
	unpack_pgbouncer
fi
provide pgbouncer "" ""
provide sysbench "" sysbench
