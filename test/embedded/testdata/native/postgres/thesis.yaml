version: 1
nodes: [db]
client: {type: postgres, port: 5432}
# With no pause between operations, transfers overlap on any host.
workload: {type: bank, clients: 8, rate: 0, timeout: 2s}

profiles:
  serializable:
    worlds: 1
    client: {isolation: serializable}
    duration: 2s
    faults:
      - proc.kill(db)@500ms..700ms

  # A transfer writes a balance that it computed from one that has since changed.
  read-committed:
    worlds: 1
    client: {isolation: read-committed}
    duration: 2s
    faults: []
