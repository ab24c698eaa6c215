#!/usr/bin/env bash
# Prints the directory of the Debian guest that "make test-node" boots, making it first if need be. That takes root.
set -euo pipefail

guest=${XDG_CACHE_HOME:-$HOME/.cache}/berth/guest-$(sha256sum <"$0" | cut -c1-12)
for program in debootstrap mkfs.ext4 qemu-system-x86_64 ip unshare; do
  command -v $program >/dev/null || {
    echo "hack/guest.sh: $program is missing; apt-get install debootstrap e2fsprogs qemu-system-x86 iproute2" >&2
    exit 1
  }
done

if [[ ! -e $guest/root.img ]]; then
  root=$guest/tree
  rm -rf "$root"
  mkdir -p "$root"
  packages=linux-image-cloud-amd64,systemd-sysv,udev,dbus,e2fsprogs,iproute2,iptables
  packages+=,containerd,containernetworking-plugins,busybox-static
  # The packages' scripts see neither this machine's mounts nor its processes.
  unshare --pid --fork --mount-proc debootstrap --variant=minbase --include=$packages trixie "$root" >&2
  # All that belongs to one run comes on a second disk.
  printf '/dev/vda / ext4 defaults 0 0\n/dev/vdb /node ext4 ro,x-mount.mkdir 0 0\n' >"$root/etc/fstab"
  echo guest >"$root/etc/hostname"
  ln -s /node/containerd.toml "$root/etc/containerd/config.toml" --force
  for unit in network kubelet kube-proxy coredns; do
    cat >"$root/etc/systemd/system/node-$unit.service" <<END
[Service]
ExecStart=/bin/sh /node/run.sh $unit
Restart=on-failure
RestartSec=5
StandardOutput=journal+console
END
    ln -s "../node-$unit.service" "$root/etc/systemd/system/multi-user.target.wants/"
  done
  cp "$root"/boot/vmlinuz-* "$guest/kernel"
  cp "$root"/boot/initrd.img-* "$guest/initrd"
  cp "$root/usr/bin/busybox" "$guest/busybox"
  rm -rf "$root"/var/cache/apt
  mkfs.ext4 -q -d "$root" "$guest/draft.img" 8G >&2
  rm -rf "$root"
  mv "$guest/draft.img" "$guest/root.img"
fi
echo "$guest"
