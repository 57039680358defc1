# One set of flags for building and testing, so that both use one build cache.
export CGO_ENABLED := 0
export GOFLAGS := -trimpath -buildvcs=false

.PHONY: build demo test lint bench calibrate conformance

build:
	scripts/build.sh bin
	cd testdata/kvfixture && go build -o bin/kv .

demo: build
	scripts/demo.sh

test:
	scripts/test.sh

lint:
	scripts/lint.sh

# Each script measures one thing. ONLY=NAME runs one of them.
bench calibrate: build
	set -e; for script in scripts/$@/$(or $(ONLY),*).sh; do echo "== $$script"; $$script; done

conformance: build
	scripts/conformance.sh $(DIR)
