version: 1
nodes: [n1, n2, n3]
client:
  type: http
  port: 8080
  read: {path: /kv/$key, value: value}
  write: {path: /kv/$key, body: '{"value": $value}'}
  refused: {status: 503}
  role: {path: /status, leader: {field: role, equals: leader}}
workload: {clients: 6, keys: 2, rate: 100}
profiles:
  default:
    worlds: 1
    duration: 2s
    faults:
      - net.partition(role:leader)@300ms..1800ms
