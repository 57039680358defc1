services:
  server:
    image: ${IMAGE}
    x-thesis: {program: busybox}
    entrypoint: [busybox, sh, /look.sh]
    command: [serve]
    volumes: ["./look.sh:/look.sh:ro"]
  job:
    extends: server
    x-thesis: {program: busybox, job: true}
