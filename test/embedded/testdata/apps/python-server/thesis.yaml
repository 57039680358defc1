# A correct store. Clients give up on it while it is paused, so its threads then log broken pipes all at once.
version: 1
nodes: [store]
client:
  type: http
  port: 7000
  read: {path: /$key}
  write: {path: /$key, body: $value}
workload: {rate: 300}
profiles:
  default: {worlds: 1, duration: 2500ms, faults: ["proc.pause(store)@500ms..1600ms"]}
