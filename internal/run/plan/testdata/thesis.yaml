version: 1
nodes: [n2, "n1:12379", n3]
groups: {dcs: [e1, e2, e3]}
client: {type: etcd, port: 2379, reads: serializable}
oracles: [no-crash, linearizable-kv, {name: mine, command: [./mine], options: {depth: 2}}]
profiles:
  default:
    env: {B: two, A: one}
    require: {final_reads: 3}
    faults:
      - proc.pause(minority(dcs))@2s..3s
      - net.partition(role:leader, direction=in)@1s..3s
      - net.partition(n3->e1)@500ms..1s
      - proc.kill(any(2))@2s..5s
