name: process
x-job: &job
  extends: {file: common.yaml, service: job}

services:
  idle: {extends: {file: common.yaml, service: server}}
  plain:
    <<: *job
    user: "${NOT_SET:-}:${NOT_SET:-}"
    command: [variables, variable HOME, variable PATH, hostname, ids u, ids g, pwd, umask, readlink /proc/self/fd/0]
  set:
    <<: *job
    hostname: given
    user: "1234:4321"
    working_dir: /made/for/it
    ulimits: {nofile: {soft: 200, hard: 300}}
    env_file: [first.env, second.env, {path: absent.env, required: false}]
    environment:
      OVERRIDDEN: by environment
      DEFAULTED: ${NOT_SET:-the default}
      INTERPOLATED: ${FROM_DOTENV} and ${FROM_SHELL}
      ESCAPED: $$HOME
      NUMBER: 1.50
      EMPTY: ""
      FROM_SHELL:
      NOT_SET:
    command:
      - variable OVERRIDDEN
      - variable DEFAULTED
      - variable INTERPOLATED
      - variable ESCAPED
      - variable NUMBER
      - variable EMPTY
      - variable FROM_SHELL
      - variable FROM_DOTENV
      - variable NOT_SET
      - variable LATER
      - variable QUOTED
      - variable EXPANDED
      - variable HOME
      - variable HOSTNAME
      - hostname
      - grep -c given /etc/hosts
      - ids u
      - ids G
      - pwd
      - limit Sn
      - limit Hn
  named: {<<: *job, user: daemon, command: [ids u, ids G, variable HOME, writable /etc]}
  numbered: {<<: *job, user: "1", init: true, command: [ids u, ids G, variable HOME]}
