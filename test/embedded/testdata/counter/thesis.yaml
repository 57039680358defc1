version: 1
nodes: [store]
client: {type: exec, port: 7000, command: [python3, client.py], image: "python:3.13-slim"}
workload: {type: counter, clients: 4, rate: 200, timeout: 2s}
profiles:
  default: {worlds: 1, faults: &crash ["proc.kill(store)@1s..1200ms"]}
  replayed: {worlds: 1, env: {BUG: replayed}, faults: *crash}
