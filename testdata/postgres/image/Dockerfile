ARG IMAGE
FROM $IMAGE
RUN mkdir -p /etc && printf 'root:x:0:0::/:/bin/sh\npostgres:x:999:999::/:/bin/sh\n' >/etc/passwd
VOLUME /data
EXPOSE 5432
