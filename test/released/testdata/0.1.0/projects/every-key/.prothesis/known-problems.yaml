- id: slow-boot
  title: n3 boots slowly
  class: host
  ledger: OPS-1
  match: {code: world.not_ready, profile: default, node: n3, log: 'timed out after \d+ms'}
