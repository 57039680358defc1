version: 1
nodes: [r1, r2, r3]
client:
  type: redis
  port: 6379
  route: leader
  sentinel: {master: main, addresses: ["s1:26379", "s2:26379", "s3:26379"]}
workload: {type: set, clients: 9, rate: 300}

profiles:
  # The primary is cut off with some of its clients, and goes on acknowledging
  # their writes. The Sentinels promote a replica, and after the heal the old
  # primary drops all that it has. Redis documents this; here it is a FAIL.
  default:
    worlds: 1
    faults:
      - net.partition(role:leader, clients=home)@500ms..5s
