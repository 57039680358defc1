services:
  init:
    x-thesis: &seeded {binds: {/data: seed}}
  n1: {x-thesis: *seeded}
  n2: {x-thesis: *seeded}
  n3: {x-thesis: *seeded}
