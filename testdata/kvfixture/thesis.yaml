version: 1
nodes: [n1, n2, n3]

client:
  type: http
  port: 8080
  read: {path: /kv/$key, value: value}
  write: {path: /kv/$key, body: '{"value": $value}'}
  cas: {path: /kv/$key/cas, body: '{"old": $old, "value": $value}', mismatch: {status: 409}}
  refused: {status: 503}
  role: {path: /status, leader: {field: role, equals: leader}}

timeouts: {boot: 20s}

profiles:
  default:
    worlds: 3
    faults:
      - net.partition(role:leader)@1s..3s

  stale-lease:
    faults:
      - net.partition(role:leader)@1s..3s

  early-ack:
    faults:
      - net.partition(role:leader)@1s..3s
