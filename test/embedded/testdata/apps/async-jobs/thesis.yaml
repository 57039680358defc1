# A correct queue of jobs, in which a later job can overtake an earlier one.
version: 1
nodes: [api]
client:
  type: http
  port: 7000
  add: {path: /$key, body: $value}
  read: {path: /$key}
workload: {type: set, clients: 4, rate: 100}
timeouts: {recover: 5m}
profiles:
  default: {worlds: 1, duration: 2s, faults: []}
