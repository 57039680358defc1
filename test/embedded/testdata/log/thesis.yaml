version: 1
nodes: [store]
client: {type: exec, port: 7000, command: [/usr/bin/python3, client.py]}
workload: {type: log, clients: 4, keys: 1, rate: 200}
profiles:
  default: {worlds: 1, duration: 2s, faults: &crash ["proc.kill(store)@700ms..1s"]}
  no-flush: {worlds: 1, duration: 2s, faults: *crash, env: {BUG: no-flush}}
  resend: {worlds: 1, duration: 2s, faults: *crash, env: {BUG: resend}}
