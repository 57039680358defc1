version: 1
nodes: [web]
client:
  type: http
  port: 80
  read: {path: /kv/$key, value: value}
  write: {path: /kv/$key, body: '{"value": $value}'}
  refused: {status: 503}
workload: {clients: 4, keys: 16, rate: 200, mix: {write: 1, read: 1}}
profiles:
  default:
    worlds: 1
    duration: 1500ms
    faults:
      - proc.restart(web)@200ms..300ms
      - proc.kill(app, outage=true)@800ms..900ms
