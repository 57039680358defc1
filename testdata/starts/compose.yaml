# Ways in which a service starts. Each check passes at once, and Docker would first run it much later. A service's name
# says when it should count as healthy: "late" ones once their real server listens, "quick" ones within a few seconds,
# and "timed" ones only at Docker's time. The tests give each a job, which must be answered by the real server.
x-service: &service
  x-thesis: {program: sh}
  entrypoint: [sh, -c]
  expose: [80]
  environment:
    REAL: python3 server.py real 0.0.0.0:80
    TEMPORARY: python3 server.py temporary
    SEEDED: python3 server.py /tmp/seeded 0.0.0.0:80
  healthcheck: {test: [CMD, "true"], interval: "${INTERVAL:-30s}"}
x-portless: &portless
  <<: *service
  expose: []

services:
  late-unix: {<<: *service, command: ["$$TEMPORARY /tmp/s & sleep 6; kill $$!; wait; exec $$REAL"]}
  late-loopback: {<<: *service, command: ["$$TEMPORARY 127.0.0.1:80 & sleep 6; kill $$!; wait; exec $$REAL"]}
  late-open: {<<: *service, command: ["$$TEMPORARY 0.0.0.0:80 & sleep 6; kill $$!; wait; $$REAL"]}
  late-undeclared: {<<: *portless, command: ["$$TEMPORARY 0.0.0.0:80 & sleep 6; kill $$!; wait; $$REAL"]}
  late-daemon:
    <<: *service
    init: true
    command: ["(setsid $$TEMPORARY 0.0.0.0:80 & echo $$! >/tmp/pid); sleep 6; kill $$(cat /tmp/pid); sleep 1; $$REAL"]
  late-builtin:
    <<: *service
    x-thesis: {program: bash}
    command: ["$$TEMPORARY 0.0.0.0:80 & mkfifo /tmp/f; read -t 6 <>/tmp/f; kill $$!; wait; $$REAL"]
  late-foreground: {<<: *service, command: ["timeout 6 $$TEMPORARY 0.0.0.0:80; exec $$REAL"]}
  late-python: {<<: *service, command: [exec python3 entrypoint.py]}
  late-sleep: {<<: *portless, command: ["sleep 6; $$REAL"]}
  late-retries: {<<: *portless, command: ["for i in 1 2 3 4 5 6; do sleep 1; done; $$REAL"]}
  late-background: {<<: *service, command: ["(sleep 2; printf real >/tmp/seeded) & exec $$SEEDED"]}
  late-background-program: {<<: *service, command: ["python3 seed.py & exec $$SEEDED"]}
  late-port: {<<: *service, command: [exec $$REAL 2]}
  late-undeclared-port: {<<: *portless, command: [exec $$REAL 2]}

  quick-exec: {<<: *service, command: [exec $$REAL]}
  quick-shell: {<<: *service, command: ["$$REAL; echo ended"]}
  quick-init: {<<: *service, init: true, command: ["$$REAL; echo ended"]}
  quick-background: {<<: *service, command: ["$$REAL & wait"]}
  quick-tail: {<<: *service, command: ["$$REAL & tail -f /dev/null"]}
  quick-watched: {<<: *service, command: ["(setsid $$REAL &); while test -d /; do sleep 1; done"]}
  quick-npm: {<<: *service, command: [exec npm start]}
  quick-forks: {<<: *service, command: [exec $$REAL 0 3]}
  quick-undeclared: {<<: *portless, command: [exec $$REAL]}
  quick-unused-port: {<<: *service, expose: [80, 81], command: [exec $$REAL]}
  quick-worker: {<<: *portless, command: [exec $$REAL 1000]}
  quick-worker-port: {<<: *service, command: [exec $$REAL 1000]}
  quick-worker-loop: {<<: *portless, command: ["while true; do date; sleep 1; done"]}
  quick-worker-sleep: {<<: *service, command: ["date; sleep infinity"]}

  timed-two-programs: {<<: *service, command: ["$$REAL & $$REAL 1000 & wait"]}
