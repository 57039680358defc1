version: 1
workload:
  type: commands
  drivers:
    - {at: db, run: [sh, -c, "psql --username postgres --command 'SELECT name FROM accounts'"]}
profiles: {default: {worlds: 1, duration: 100ms, faults: []}}
