# The image of `thesis run --on kubernetes`: thesis, on a base that has the system's programs.
#
#   scripts/build.sh bin
#   docker build -f deploy/Dockerfile --build-arg BASE=IMAGE -t NAME bin
#
# With no BASE it holds thesis alone, which is enough for services that run from images, and for static programs in
# the project's folder. It needs no certificates: a pod has the public ones built in, and is sent the client's.
ARG BASE=scratch
FROM $BASE
COPY thesis thesis-oracle /usr/local/bin/
