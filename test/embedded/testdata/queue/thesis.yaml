version: 1
nodes: [server]
client: {type: exec, port: 7000, command: [/usr/bin/python3, client.py]}
workload: {type: queue, delivery: exactly-once, clients: 4, rate: 400, timeout: 2s}
profiles:
  default: {worlds: 1, duration: 2s, faults: &crash ["proc.kill(server)@1s..1200ms"]}
  forgets-enqueues: {worlds: 1, duration: 2s, env: {BUG: forgets-enqueues}, faults: *crash}
  forgets-dequeues: {worlds: 1, duration: 2s, env: {BUG: forgets-dequeues}, faults: *crash}
