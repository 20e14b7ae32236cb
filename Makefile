GO      ?= go
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
# `make install` writes to PREFIX/bin, or else where `go install` would.
BINDIR  ?= $(if $(PREFIX),$(PREFIX)/bin,$(or $(shell $(GO) env GOBIN),$(shell $(GO) env GOPATH)/bin))
# For example: make test PACKAGES=./runner/... TESTFLAGS='-run Signal -v'
# SUITES spend their time driving the executables. The slowest come first, or one would end the run alone.
SUITES    := ./taps/tap-mysql ./taps/tap-postgres ./tests ./targets/target-mysql ./taps/tap-mongodb ./taps/tap-sqlite \
             ./targets/target-postgres ./targets/target-sqlite ./tests/manual
PACKAGES  ?= $(SUITES) ./...
TESTFLAGS ?=

EXECUTABLES := $(addprefix ./,runner/segue $(wildcard taps/tap-* targets/target-*))
BUILD        = CGO_ENABLED=0 $(GO) build -buildvcs=false -ldflags '$(STRIP) -X segue/protocol/command.Version=$(VERSION)'
PYTHON      ?= python3
WHEEL       := $(PYTHON) -m pip wheel --quiet --disable-pip-version-check --no-deps --wheel-dir dist .

LINT_VERSION := v2.15.0
LINT         := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/segue/golangci-lint-$(LINT_VERSION)/golangci-lint

# The race detector needs cgo; nothing else here does.
RACE = $(shell [ "$$($(GO) env CGO_ENABLED)" = 1 ] && command -v $$($(GO) env CC) >/dev/null && echo -race)

.PHONY: build install wheel dist version executables test test-mssql test-oracle interop interop-celery test-all soak fuzz bench lint lint-python demo clean

build:
	$(BUILD) -o bin/ $(EXECUTABLES)

install: build
	mkdir -p '$(DESTDIR)$(BINDIR)'
	install -m 755 $(addprefix bin/,$(notdir $(EXECUTABLES))) '$(DESTDIR)$(BINDIR)'

# One wheel, for this machine.
wheel: build
	rm -f dist/segue-*.whl
	SEGUE_WHEEL_BIN=bin $(WHEEL)

# An archive and a wheel for each platform, and their checksums.
PLATFORMS ?= linux-amd64 linux-arm64 darwin-amd64 darwin-arm64
dist: STRIP := -s -w
dist:
	rm -rf dist
	set -e; for platform in $(PLATFORMS); do \
		name='segue-$(VERSION)'-$$platform; \
		GOOS=$${platform%-*} GOARCH=$${platform#*-} $(BUILD) -trimpath -o dist/$$name/ $(EXECUTABLES); \
		SEGUE_WHEEL_BIN=dist/$$name SEGUE_WHEEL_PLATFORM=$$platform $(WHEEL); \
		cp -R LICENSE README.md docs dist/$$name/; \
		tar -C dist -czf dist/$$name.tar.gz $$name; \
		rm -r dist/$$name; \
	done
	cd dist && $(if $(shell command -v sha256sum),sha256sum,shasum -a 256) *.tar.gz *.whl > SHA256SUMS

# The wheel's build asks for these.
version:
	@echo '$(VERSION)'
executables:
	@echo $(notdir $(EXECUTABLES))

# -count=1: the test cache cannot see the servers or the executables.
# -vet=off: `make lint` runs it.
# -p and -parallel: most tests spend their time waiting for other processes.
TEST = SEGUE_TEST_BIN='$(CURDIR)/bin' RAPID_SEED=$${RAPID_SEED:-1} GORACE=atexit_sleep_ms=0 \
	$(GO) test -vet=off -count=1 -p $$(($$(getconf _NPROCESSORS_ONLN) + 1)) -parallel 4 -timeout 20m $(TESTFLAGS)
# The race detector cannot see into the executables, so the whole run spares SUITES its cost. Packages that you name get it.
test: build
	@tests/servers/install.sh
	@$(if $(RACE),,echo 'No C compiler, so the tests run without the race detector.')
ifeq ($(origin PACKAGES),file)
	$(TEST) $(SUITES) & suites=$$!; \
	$(TEST) -p 1 $(RACE) $(filter-out $(SUITES:./%=segue/%),$(shell $(GO) list ./...)); others=$$?; \
	wait $$suites && exit $$others
else
	$(TEST) $(RACE) $(PACKAGES)
endif

# The shared suite on a server that you give, in SEGUE_TEST_MSSQL_URL or SEGUE_TEST_ORACLE_URL.
test-mssql test-oracle: test-%: build
	@tests/servers/install.sh
	SEGUE_TEST_BIN='$(CURDIR)/bin' $(GO) test -count=1 -parallel 2 -timeout 2h -v -run '^Test(Suite|Converges)$$' $(TESTFLAGS) ./taps/tap-$*

# Segue beside Meltano, Airflow and other makers' connectors, which it installs from PyPI.
interop: wheel
	@tests/servers/install.sh
	@tests/interop/install.sh
	SEGUE_TEST_BIN='$(CURDIR)/bin' $(GO) test -tags interop -count=1 -parallel 2 -timeout 1h $(TESTFLAGS) ./tests/interop/...

# The split first copy on two Celery workers, of which one is killed. It needs redis-server.
interop-celery: build
	@tests/servers/install.sh
	@tests/interop/install.sh airflow
	SEGUE_TEST_BIN='$(CURDIR)/bin' $(GO) test -tags interop,celery -count=1 -timeout 30m -v -run Celery ./tests/interop

# `make test` runs each scenario from one source into one destination. This runs every pair, and the costly tests.
test-all: build
	@tests/servers/install.sh
	SEGUE_TEST_BIN='$(CURDIR)/bin' SEGUE_TEST_MATRIX=full RAPID_SEED=$${RAPID_SEED:-1} \
		$(GO) test -vet=off -count=1 -p $$(($$(getconf _NPROCESSORS_ONLN) + 1)) -parallel 4 -timeout 2h $(TESTFLAGS) $(PACKAGES)

# The long runs but for `make fuzz`. For example: make soak SEEDS=17-17 PACKAGES=./taps/tap-postgres
# With FAULTS, only the faults whose names match run: make soak FAULTS='kill|state file'
SEEDS  ?= 500
FAULTS ?=
soak: build
	@tests/servers/install.sh
	SEGUE_TEST_BIN='$(CURDIR)/bin' SEGUE_SEEDS=$(SEEDS) SEGUE_FAULTS='$(or $(FAULTS),.)' \
		$(GO) test -count=1 -timeout 6h -run '^Test(Faults$(if $(FAULTS),,|Converges|KeepsBack))$$' $(TESTFLAGS) $(PACKAGES)

# Each fuzz target in turn, for example: make fuzz FUZZ='MySQL|Postgres' FUZZTIME=1m
# An input that fails is saved under its package's testdata/fuzz, where `make test` runs it from then on.
FUZZ     ?= .
FUZZTIME ?= 10m
fuzz:
	@targets=$$(grep -ro --include='*_test.go' '^func Fuzz[A-Za-z0-9]*' protocol runner schemas taps targets | sed 's|/[^/]*:func |/|' | grep -E '$(FUZZ)' | sort); \
	[ -n "$$targets" ] || { echo 'No fuzz target matches FUZZ.'; exit 1; }; \
	for target in $$targets; do \
		echo "$$target"; \
		$(GO) test -run '^$$' -fuzz "^$${target##*/}\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 200x $(TESTFLAGS) "./$${target%/*}" || failed="$$failed $$target"; \
	done; \
	[ -z "$$failed" ] || { echo "Failed:$$failed"; exit 1; }

# For example: make bench CASES='copy|backlog' ROWS=200000 REPEATS=1
# CASES must match a whole name from tests/bench/bench_test.go. tests/bench/install.sh adds the optional peers.
# The data goes under SEGUE_BENCH_DIR, or else /var/tmp.
CASES   ?= .*
ROWS    ?= 1000000
REPEATS ?= 3
bench: build
	@tests/servers/install.sh
	SEGUE_TEST_BIN='$(CURDIR)/bin' SEGUE_BENCH=1 SEGUE_BENCH_CASES='$(CASES)' SEGUE_BENCH_ROWS=$(ROWS) SEGUE_BENCH_REPEATS=$(REPEATS) \
		$(GO) test -count=1 -timeout 6h -v ./tests/bench

lint: $(LINT)
	$(LINT) run $(PACKAGES)

lint-python:
	tests/interop/lint.sh

$(LINT):
	GOBIN='$(@D)' $(GO) install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)

demo:
	@echo 'Building segue, tap-sqlite and target-sqlite'
	@$(BUILD) -o bin/ ./runner/segue ./taps/tap-sqlite ./targets/target-sqlite
	@CGO_ENABLED=0 $(GO) run ./tests/demo bin/segue

clean:
	rm -rf bin dist
