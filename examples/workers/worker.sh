#!/bin/sh
# A worker for the task "shout", which is too quick to need heartbeats.
# Usage: PLUGRUN_WORKER_TOKEN=... worker.sh URL
set -u
url=$1

# The token goes through a pipe, since anybody can read a command line.
post() {
  printf 'Authorization: Bearer %s' "$PLUGRUN_WORKER_TOKEN" |
    curl -fsS -H @- --data-raw "$2" "$url/v1/$1"
}

while :; do
  worker=$(post workers '{ "tasks": [{ "name": "shout" }] }' | jq -r .id)
  while [ "$worker" ] && task=$(post "workers/$worker/poll" '{}'); do
    [ "$task" ] || continue
    answer=$(printf %s "$task" | jq '{ result: .input.text | ascii_upcase }')
    post "tasks/$(printf %s "$task" | jq -r .id)/complete" "$answer" >/dev/null
  done
  sleep 1
done
