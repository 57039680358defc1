version: 1
compose: [compose.yaml, compose.thesis.yaml]
leave_out: [dashboard]
nodes: [n1, n2, n3]

client:
  type: http
  port: 8080
  read: {path: /kv/$key, value: value}
  write: {path: /kv/$key, body: '{"value": $value}'}
  refused: {status: 503}

workload: {clients: 6, keys: 2, rate: 200}
timeouts: {boot: 1m}

profiles:
  default:
    duration: 1s
    env: {TOKEN: sesame}
    faults:
      - proc.kill(n3)@200ms..600ms
  panicking:
    worlds: 1
    duration: 300ms
    env: {TOKEN: sesame, GREETING: "panic: only in a file"}
    faults: []
