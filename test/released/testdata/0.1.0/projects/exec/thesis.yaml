version: 1
nodes: [store]
client:
  type: exec
  port: 7000
  command: [python3, client.py]
  image: python:3.13-slim
workload: {type: register, clients: 4}
# The store reads no clock and has no peer, so most other kinds could show nothing.
search: {kinds: [proc]}

profiles:
  default:
    worlds: 1
    faults: &crash
      - proc.kill(store)@1s..1500ms

  set:
    worlds: 1
    workload: {type: set}
    faults: *crash

  list-append:
    worlds: 1
    workload: {type: list-append}
    faults: *crash
