version: 1
nodes: [n1, n2, n3]
client: {type: etcd, port: 2379}

profiles:
  # etcd promises linearizable reads by default, so this passes.
  default:
    faults:
      - net.partition(role:leader)@1s..3s

  # A serializable read is served by one member alone, so one that is cut off
  # returns old values. etcd documents this; here it is a FAIL.
  serializable:
    client: {reads: serializable}
    faults:
      - net.partition(role:leader)@1s..3s
