#!/bin/sh
# This is long enough for a quickly polled check to pass against the temporary server.
sleep 1
