# The replica's reads are stale, and while the primary is down it calls every transfer unknown at once, as a proxy does.
version: 1
nodes: [primary, replica]
client: {type: exec, port: 7000, command: [/usr/bin/python3, client.py]}
workload: {type: bank, clients: 6, rate: 300}
profiles:
  default: {worlds: 1, duration: 2s, faults: ["proc.kill(primary)@1s..1500ms"]}
