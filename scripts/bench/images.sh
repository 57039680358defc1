#!/usr/bin/env bash
# A cold `thesis images pull` of a 400 MB image beside `docker pull` from the same registry; then boot and teardown of
# the fixture's three nodes from that image, beside host programs and the docker backend.
# Needs root, docker and docker-registry.
set -euo pipefail
cd "$(dirname "$0")/../.."

if [ "${1:-}" != beside-an-engine ]; then
	tools=$(mktemp -d)
	trap 'rm -rf "$tools"' EXIT
	go build -o "$tools/images" ./scripts/bench/images
	# The registry must be on the loopback of the engine's own network.
	# shellcheck disable=SC2016 # The inner shell expands these.
	scripts/private-docker.sh sh -c 'exec nsenter --net="/proc/$THESIS_TEST_DOCKER_PID/ns/net" "$@"' sh \
		scripts/bench/images.sh beside-an-engine "$tools/images"
	exit
fi

time_worlds=$2 bytes=400000000 rounds=3 registry=127.0.0.1:5000
image=$registry/kv:1 oci=application/vnd.oci.image
export THESIS_ORACLE=$PWD/bin/thesis-oracle
# shellcheck source=scripts/fixture.sh
. scripts/fixture.sh
export XDG_CACHE_HOME=$work/cache DOCKER_CONFIG=$work/docker

mkdir programs image
cp -R bin ./*.yaml ./*.js programs
cp thesis.yaml ./*.js image
sed -e "s|build: \.|image: $image|" -e /x-thesis/d compose.yaml >image/compose.yaml

echo "{version: 0.1, storage: {filesystem: {rootdirectory: $work/registry}}, http: {addr: '$registry'}}" >registry.yml
docker-registry serve registry.yml >registry.log 2>&1 &
curl -fsS --noproxy '*' --retry 20 --retry-connrefused --retry-delay 1 "http://$registry/v2/" >/dev/null 2>&1

# As in a distribution's image, half is programs and libraries, and half is small files.
for folder in /usr/lib /usr/share; do
	find $folder -type f -size -20M -printf '%s %p\n' | sort -k 2 |
		awk -v most=$((bytes / 2)) '(sum += $1) <= most { sub(/^[0-9]+ \//, ""); print }'
done >files
tar -cf layer -C / --verbatim-files-from -T files -C "$work/bin" kv
digest() { echo "sha256:$(sha256sum <"$1" | cut -d ' ' -f 1)"; }
jq -n --arg layer "$(digest layer)" --arg architecture "$(docker version --format '{{.Server.Arch}}')" \
	'{os: "linux", architecture: $architecture, rootfs: {type: "layers", diff_ids: [$layer]}}' >config
gzip layer

# The engine does not push it, since it might keep a copy and so pull less.
send() { curl -fsS --noproxy '*' "$@"; }
# put_blob FILE TYPE stores a file, and prints its descriptor.
put_blob() {
	local upload
	upload=$(send -X POST -w '%header{location}' "http://$registry/v2/kv/blobs/uploads/")
	send -T "$1" "$upload&digest=$(digest "$1")"
	echo "{\"mediaType\": \"$oci.$2\", \"digest\": \"$(digest "$1")\", \"size\": $(stat -c %s "$1")}"
}
jq -n --argjson config "$(put_blob config config.v1+json)" --argjson layer "$(put_blob layer.gz layer.v1.tar+gzip)" \
	'{schemaVersion: 2, config: $config, layers: [$layer]}' >manifest
send -T manifest -H "Content-Type: $oci.manifest.v1+json" "http://$registry/v2/kv/manifests/1"
echo "the image: $(wc -l <files) files, in $(du -sm registry | cut -f 1) MiB of gzip"

# timed FILE COMMAND... adds to a file the milliseconds that a command takes.
timed() {
	local began
	sync
	began=$(date +%s%N)
	"${@:2}" >"$work/output" 2>&1 || { cat "$work/output" >&2 && return 1; }
	echo $((($(date +%s%N) - began) / 1000000)) >>"$1"
}
for _ in $(seq $rounds); do
	docker rmi --force "$image" >/dev/null 2>&1
	rm -rf "$XDG_CACHE_HOME"
	timed theirs docker pull "$image"
	(cd image && timed ../ours env DOCKER_HOST=unix:///nonexistent/docker.sock thesis images pull)
done
median() { sort -n "$1" | sed -n "$((rounds / 2 + 1))p"; }
awk -v ours="$(median ours)" -v theirs="$(median theirs)" -v rounds=$rounds 'BEGIN {
  printf "a cold pull, median of %d: thesis %.1fs, docker %.1fs: %.2f (aim: at most 1)\n",
    rounds, ours / 1000, theirs / 1000, ours / theirs
}'

"$time_worlds" "$work/programs" "$work/image"
