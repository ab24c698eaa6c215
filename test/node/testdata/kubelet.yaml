apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: {x509: {clientCAFile: /node/ca.crt}}
cgroupDriver: systemd
clusterDNS: [10.200.0.2]
clusterDomain: cluster.local
resolvConf: ""
