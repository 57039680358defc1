# A worker that is paused past its lease overwrites what the other wrote, unless the store checks tokens.
version: 1
nodes: [worker-1, worker-2]
client:
  type: http
  port: 7000
  add: {path: /$key, body: $value}
  read: {path: /$key}
  refused: [{status: 423}, {status: 409}]
workload: {type: set, clients: 6, rate: 100, timeout: 3s}
profiles:
  default: {worlds: 1, workload: {keys: 1}, faults: &pause ["proc.pause(any(1))@1s..2500ms"]}
  nofence: {worlds: 1, env: {FENCE: "off"}, faults: *pause}
  nofence-onekey: {worlds: 1, env: {FENCE: "off"}, workload: {keys: 1}, faults: *pause}
