version: 1
nodes: [server]
client: {type: exec, port: 7000, command: [/usr/bin/python3, client.py]}
workload: {type: unique-ids, clients: 4, rate: 400, timeout: 2s}
profiles:
  default: {worlds: 1, duration: 1s, faults: &crash ["proc.kill(server)@800ms..1s"]}
  starts-again: {worlds: 1, duration: 1s, env: {BUG: starts-again}, faults: *crash}
