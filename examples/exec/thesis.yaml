version: 1
nodes: [store]
client:
  type: exec
  port: 7000
  command: [python3, client.py]
  image: python:3.13-slim
workload: {type: register, clients: 4}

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
