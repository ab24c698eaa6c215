# Starts one of the node's programs, in the guest.
set -eu
case $1 in
  network)
    modprobe -a overlay br_netfilter
    echo 1 >/proc/sys/net/ipv4/ip_forward
    ip link set eth0 up
    ip address replace 10.200.0.2/24 dev eth0
    ip route replace default via 10.200.0.1 ;;
  kubelet)
    exec /node/kubelet --config=/node/kubelet.yaml --kubeconfig=/node/kubelet.conf --node-ip=10.200.0.2 ;;
  kube-proxy)
    exec /node/kube-proxy --kubeconfig=/node/kube-proxy.conf --cluster-cidr=10.244.0.0/24 ;;
  coredns)
    exec /node/coredns -conf /node/Corefile ;;
esac
