# Each service leaves a file in /marks at some point of its life, and those that must start later say which they find.
name: order
x-job: &job
  extends: {file: common.yaml, service: job}
  volumes: ["marks:/marks"]

services:
  first: {<<: *job, command: [files /marks, mark /marks/first-ended]}
  db:
    extends: {file: common.yaml, service: server}
    volumes: ["marks:/marks"]
    hostname: database
    expose: [80]
    environment: {ROLE: db}
    depends_on: {first: {condition: service_completed_successfully}}
    healthcheck: {test: [CMD, busybox, nc, 127.0.0.1, "80"], interval: 500ms, retries: 100}
    post_start:
      - command: [busybox, sh, -c, "echo $$ROLE $$HOOK $$PWD >/marks/db-hook"]
        environment: {HOOK: hooked}
        working_dir: /marks
    command: [there /marks/first-ended, mark /marks/db-ready, serve]
  linked: {<<: *job, links: [db], command: [there /marks/first-ended, content /marks/db-hook]}
  app:
    <<: *job
    depends_on:
      db: {condition: service_healthy}
      disabled: {condition: service_started, required: false}
      failing: {condition: service_completed_successfully, required: false}
    command: [there /marks/db-ready, there /marks/failing-ended, reach db]
  sidecar:
    <<: *job
    network_mode: service:db
    depends_on: {db: {condition: service_healthy}}
    command: [reach 127.0.0.1, hostname, dns db, dns sidecar, grep -c database /etc/hosts]
  failing:
    <<: *job
    depends_on: {first: {condition: service_completed_successfully}}
    entrypoint: [busybox, sh, -c, "sh /look.sh 'mark /marks/failing-ended'; exit 3"]
  disabled: {<<: *job, profiles: [never]}

volumes: {marks: }
