# shellcheck shell=bash
# A real SLURM with the nodes `left` and `right`, for a script that runs in namespaces of its own.
# It checks nobody's identity, which is safe only because its network leads nowhere.

write_slurm_conf() {
    cat >"$SLURM_CONF" <<END
ClusterName=proxfit
SlurmctldHost=head(127.0.0.1)
SlurmUser=root
AuthType=auth/none
CredType=cred/none
# Also how long a requeued job waits.
AuthInfo=cred_expire=5
MailProg=/bin/true
StateSaveLocation=$1
SlurmctldPidFile=$1/head.pid
SlurmdPidFile=$1/%n.pid
SlurmdSpoolDir=$1/%n
TmpFS=$1/%n
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=1,batch_sched_delay=0,sched_min_interval=0
SlurmdParameters=config_overrides
NodeName=DEFAULT CPUs=8 RealMemory=16000
NodeName=left NodeHostname=left NodeAddr=127.0.0.1 Port=7001
NodeName=right NodeHostname=right NodeAddr=127.0.0.1 Port=7002
PartitionName=all Nodes=ALL Default=YES
END
}

both_nodes_idle() { [[ $(timeout 5 sinfo --noheader --states=idle --format=%D) == 2 ]]; }

# The daemons end with the script, which is the first process of its PID namespace.
start_slurm() {
    local state=$SCRATCH/slurm node
    [[ $$ == 1 && $(ip -o link show up) == "" ]] || fail "not in private namespaces"
    mkdir -p "$state"/{left,right}
    ip link set lo up
    # SLURM's name look-ups fail on a host whose only address is 127.0.0.1.
    ip address add 127.0.0.9/8 dev lo
    # Open MPI 5's daemons never use loopback. Both ends of this link stay in the namespace.
    if ip link add wire up type veth peer name wire-end; then
        ip address add 192.0.2.1/24 dev wire
        ip link set wire-end up
    fi
    echo "127.0.0.1 localhost head left right" >"$state/hosts"
    mount --bind "$state/hosts" /etc/hosts
    mount -t tmpfs tmpfs /dev/shm
    hostname head

    export SLURM_CONF=$state/slurm.conf
    export OMPI_MCA_btl=self,tcp OMPI_MCA_btl_tcp_if_include=lo OMPI_MCA_oob_tcp_if_include=lo
    write_slurm_conf "$state"
    slurmctld -D &>"$state/head.log" &
    for node in left right; do
        unshare --uts sh -c "hostname $node && exec slurmd -D -N $node" &>"$state/$node.log" &
    done
    wait_until both_nodes_idle 2>/dev/null
}
