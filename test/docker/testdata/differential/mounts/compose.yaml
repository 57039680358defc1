name: mounts
x-job: &job
  extends: {file: common.yaml, service: job}

services:
  idle: {extends: {file: common.yaml, service: server}}
  writer:
    <<: *job
    volumes: ["./seed:/seed", "./fixed:/fixed:ro", "./absent:/absent", "shared:/shared", /anonymous]
    tmpfs: [/scratch, "/small:size=1m,mode=700,exec"]
    configs: [inline, {source: filed, target: /conf/setting}]
    secrets: [filed, {source: variable, target: renamed, mode: 0o400}]
    command:
      - content /seed/file
      - writable /seed
      - content /fixed/file
      - writable /fixed
      - files /absent
      - writable /absent
      - files /shared
      - mode /shared
      - writable /shared
      - writable /anonymous
      - filesystem /scratch
      - mode /scratch
      - runnable /scratch
      - size /small
      - mode /small
      - runnable /small
      - size /dev/shm
      - content /inline
      - mode /inline
      - content /conf/setting
      - writable /conf/setting
      - content /run/secrets/filed
      - writable /run/secrets/filed
      - content /run/secrets/renamed
      - mode /run/secrets/renamed
      - writable /
  reader:
    <<: *job
    read_only: true
    depends_on: {writer: {condition: service_completed_successfully}}
    volumes: ["shared:/elsewhere:ro", "./seed:/same"]
    volumes_from: [writer]
    command: [files /elsewhere, writable /elsewhere, files /same, files /anonymous, writable /shared, writable /]

volumes: {shared: }
configs:
  inline: {content: "inline ${FROM_SHELL}"}
  filed: {file: setting}
secrets:
  filed: {file: setting}
  variable: {environment: FROM_SHELL}
