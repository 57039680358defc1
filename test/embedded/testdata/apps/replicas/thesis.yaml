# Two replicas in front of a correct store. The load ends as soon as they have recovered, unless it is held.
version: 1
nodes: [a, b]
client:
  type: http
  port: 7000
  read: {path: /$key}
  write: {path: /$key, body: $value}
workload: {rate: 200}
require: {recovery: 10s}
profiles:
  default: {worlds: 1, duration: 1500ms, faults: ["proc.kill(b)@1s..1400ms"]}
