version: 1
nodes: [db]
client: {type: postgres, port: 5432, isolation: serializable}
workload: {type: list-append, consistency: serializable, clients: 8, keys: 4, timeout: 2s}

profiles:
  # SERIALIZABLE keeps its promise through a crash and a power cut.
  default:
    worlds: 1
    env: {SYNCHRONOUS_COMMIT: "on"}
    faults: &crashes
      - proc.kill(db)@1s..1200ms
      - disk.power(db)@2500ms..2700ms

  # REPEATABLE READ is snapshot isolation, which allows write skew.
  repeatable-read:
    worlds: 1
    client: {isolation: repeatable-read}
    duration: 3s
    faults: []

  # The same level, judged by what it does promise.
  snapshot:
    worlds: 1
    client: {isolation: repeatable-read}
    workload: {consistency: snapshot-isolation}
    duration: 3s
    faults: []

  # PostgreSQL answers before the commit is on disk, and says that a crash may lose it.
  async-commit:
    worlds: 1
    env: {SYNCHRONOUS_COMMIT: "off"}
    faults: *crashes
