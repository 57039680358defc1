version: 1
nodes: [n1, n2, n3]
client: {type: etcd, port: 2379}
workload: {type: lock, lease: 2s, rate: 300}

profiles:
  default:
    worlds: 1
    faults:
      - net.partition(role:leader)@1s..3s
