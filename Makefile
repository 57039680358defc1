# One toolchain and one set of flags for building and testing, so that both use one build cache.
export GOTOOLCHAIN := $(shell scripts/toolchain.sh)
export CGO_ENABLED := 0
export GOFLAGS := -trimpath -buildvcs=false

PREFIX ?= $(HOME)/.local

.PHONY: build install dist demo test test-all lint bench calibrate conformance

build:
	scripts/build.sh bin
	cd testdata/kvfixture && go build -o bin/kv .

install:
	scripts/build.sh bin
	scripts/install.sh bin "$(DESTDIR)$(PREFIX)"
	@command -v thesis >/dev/null || echo 'installed; now put $(PREFIX)/bin on your PATH'

# PLATFORMS="linux/amd64 darwin/arm64" packs only some of scripts/platforms.
dist:
	scripts/dist.sh dist $(PLATFORMS)

demo: build
	scripts/demo.sh

test: build
	scripts/test.sh quick

test-all: build
	scripts/test.sh all

lint:
	scripts/lint.sh

# Each script measures one thing. ONLY=NAME runs one of them.
bench calibrate: build
	set -e; for script in scripts/$@/$(or $(ONLY),*).sh; do echo "== $$script"; $$script; done

conformance: build
	scripts/conformance.sh $(DIR)
