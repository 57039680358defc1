services:
  n1: {image: store}
  n2: {image: store}
  n3: {image: store, environment: {MODE: "${MODE:-safe}"}}
  d1: {image: registry, profiles: [registry]}
  d2: {image: registry, profiles: [registry]}
  dashboard: {image: dashboard}
