services:
  prepare:
    x-thesis: {program: ./bin/steps, binds: {/all: fresh}}
  n1: &node
    x-thesis: {program: ./bin/steps, logs: [/data/*.log]}
  n2: *node
  n3: *node
