FROM scratch
COPY bin /bin
