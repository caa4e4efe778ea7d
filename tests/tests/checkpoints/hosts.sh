# Runs `endless` ($1) on the folder $2 as three hosts, and cuts the link of one: for a moment, and then for too long.
# It must be in user, network and mount namespaces of its own.
set -eu
program=$1 folder=$2
mount -t tmpfs tmpfs /run
ip link add switch type bridge
ip link set switch up
for host in 0 1 2; do
    ip netns add host$host
    ip link add port$host type veth peer name wire netns host$host
    ip link set port$host master switch up
    ip -n host$host address add 192.0.2.1$host/24 dev wire
    ip -n host$host link set wire up
done

start() {
    processes=
    for host in 0 1 2; do
        ip netns exec host$host "$program" "$folder" cluster 192.0.2.10:2101,192.0.2.11:2101,192.0.2.12:2101 $host 2 &
        processes="$processes $!"
    done
}

finish() {
    for process in $processes; do
        if wait "$process"; then echo "ended well"; else echo "failed"; fi
    done
}

await_checkpoints() {
    for _ in 1 2; do
        touch "$folder/now"
        timeout 30 sh -c 'until [ "$0/books.0.dfc-job/checkpoint" -nt "$0/now" ]; do sleep 0.01; done' "$folder"
    done
}

start
await_checkpoints
ip link set port2 down
sleep 0.3
ip link set port2 up
await_checkpoints
echo "went on"
ip link set port2 down
finish
ip link set port2 up
start >/dev/null
finish
