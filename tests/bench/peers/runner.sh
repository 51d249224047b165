#!/usr/bin/env bash
# The least that a session runner in bash can do. Usage: runner.sh start|resume|teardown ID
set -eu
kind=$1 id=$2
[[ $id =~ ^[[:alnum:]_-]+$ ]]

note() {
  sqlite3 peer.db "PRAGMA synchronous = FULL;
    INSERT INTO journal (session, event) VALUES ('$id', '$kind $1')"
}

note began
case $kind in
start | resume) for plug in a b c; do mkdir -p "root/$plug/$id"; done ;;
teardown) for plug in c b a; do rm -rf "root/$plug/$id"; done ;;
*) exit 2 ;;
esac
note ended
