# The image of `thesis run --on kubernetes`: thesis, on a base that has the system's programs.
#
#   scripts/build.sh bin
#   docker build -f deploy/Dockerfile --build-arg BASE=IMAGE -t NAME bin
#
# With no BASE it holds thesis alone, which is enough for static programs in the project's folder.
ARG BASE=scratch
FROM $BASE
COPY thesis thesis-oracle /usr/local/bin/
