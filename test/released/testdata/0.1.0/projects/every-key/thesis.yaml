# Sets nearly every key to something other than its default. It is only locked and planned, never run.
version: 1
nodes: [n1, n2, "n3:7003"]
groups: {registry: [d1, d2]}
compose: compose.yaml
compose_profiles: [registry]
leave_out: [dashboard]
client: {type: etcd, port: 7000}
workload: {type: register, clients: 7, keys: 3, timeout: 700ms, rate: 50, mix: {read: 3, write: 2, cas: 1}}
timeouts: {boot: 30s, window: 9s, recover: 40s, oracle: 50s}
require: {window_writes: 2, window_reads: 3, each_op: 4, recovery: 20s}
oracles: [linearizable-kv, no-crash, recovers]
retention: {keep: 3, older_than: 7d, max_size: 500MB}
limits: {worlds: 2, min_free_disk: 1GB}
search: {worlds: 40, per_world: 4, at_once: 3, kinds: [net, proc.kill, clock.jump, disk.corrupt, fd.limit, mem.limit]}

profiles:
  default:
    worlds: 1
    duration: 9s
    budget: 3m
    env: {MODE: fast}
    client:
      route: leader
      reads: serializable
      user: root
      password: {env: SECRET}
      tls: {insecure: true}
    timeouts: {window: 8s}
    require: {window_writes: 0}
    oracles:
      - linearizable-kv
      - recovers
      - {name: mine, command: [sh, oracle.sh], files: [data.txt], options: {limit: 3, names: [a, b]}}
    faults:
      - net.partition(minority)@500ms..1s
      - net.loss(majority, rate=5%)@1s..2s
      - net.latency(n1<->n2, delay=20ms)@2s..3s
      - net.partition(n1->n3)@3s..4s
      - proc.pause(any(2))@4s..5s
      - proc.kill(any(1:registry))@5s..6s
      - proc.restart(majority(registry))@6.5s..7s
      - mem.limit(n2, max=500MB)@7s..8s
      - net.bandwidth(all(registry), rate=1.5Mbit)@8s..9s

  scenario:
    worlds: 1
    require: {final_reads: 2}
    scenario: {file: scenario.js, kinds: [net.partition, proc], min_faults: 2, timeout: 2m}

  exec:
    worlds: 1
    faults: []
    client:
      type: exec
      port: 7001
      command: [sh, client.sh]
      files: [data.txt]
      image: client
      image_digest: sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef
      options: {table: t, token: {env: SECRET}}

  http:
    worlds: 1
    faults: []
    client: &http
      type: http
      port: 7002
      headers: {Accept: text/plain, Authorization: {env: SECRET}}
      setup:
        - {method: PUT, path: /tables/t, body: "{}", ok: [{status: 201}, {status: 409, contains: exists}]}
      read: {method: POST, path: /get, body: "${key|base64}", value: kvs.0.value, base64: true, ok: {field: header}, absent: {missing: kvs}}
      write: {method: POST, path: /put/$key, body: $value, ok: {field: done, equals: "yes"}}
      cas: {method: PUT, path: /cas/$key, body: $old $value, ok: {status: 204}, mismatch: {status: 412}}
      add: {method: PUT, path: /add/$key, body: $value, ok: {status: 204}}
      txn: {method: PUT, path: /txn, body: $value, value: steps, base64: true, ok: {status: 200}}
      role: {method: POST, path: /role, body: who, leader: {contains: leader}}
      refused: [{status: 503}, {status: 429}]
      redirect: {status: 302}

  http-set:
    worlds: 1
    faults: []
    client: *http
    workload: {type: set, mix: {add: 5, read: 2}}
    oracles: [set, recovers]

  postgres:
    worlds: 1
    faults: []
    client:
      type: postgres
      port: 5432
      user: {env: SECRET}
      password: plain
      database: app
      isolation: read-committed
      settings: {synchronous_commit: remote_apply}
      setup: [SELECT 1]
      tls: {ca: ca.pem, server_name: db}
    workload: {type: list-append, consistency: read-committed}
    oracles: [list-append, recovers]

  redis:
    worlds: 1
    faults: []
    client:
      type: redis
      port: 6379
      route: leader
      user: app
      password: {env: SECRET}
      wait: 1
      sentinel: {master: main, addresses: ["d1:26379", "d2:26379"], user: watcher, password: {env: SECRET}}
