version: 1
workload: {type: commands, drivers: [{run: ["true"]}]}
profiles: {default: {worlds: 1, duration: 100ms, faults: []}}
