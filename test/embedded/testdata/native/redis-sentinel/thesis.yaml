version: 1
nodes: [r1, r2, r3]
client:
  type: redis
  port: 6379
  route: leader
  sentinel: {master: main, addresses: ["s1:26379", "s2:26379", "s3:26379"]}
workload: {type: lock, lease: 2s, clients: 9, keys: 2, rate: 300}

profiles:
  default:
    worlds: 1
    scenario: ./failover.js
