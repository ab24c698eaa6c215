package harness

import (
	"os"
	"strconv"
	"strings"
)

// SchedulerOptions fill in the kube-scheduler configuration in artifacts/.
type SchedulerOptions struct {
	// Name is the schedulerName of the pods that it schedules.
	Name string
	// Berth is the URL of kube-apiserver or of a replica. Empty, the scheduler binds without berth.
	Berth string
	// WholeNodes turns nodeCacheCapable off.
	WholeNodes bool
	// Unthrottled lifts the limit of 50 calls a second.
	Unthrottled bool
	Flags       []string
}

// StartExampleScheduler starts a kube-scheduler as the configuration in artifacts/ describes.
func (c *Cluster) StartExampleScheduler(t T, options SchedulerOptions) *Process {
	t.Helper()
	const user = "system:kube-scheduler"
	example, err := os.ReadFile(Path(t, "artifacts/scheduler/config.yaml"))
	Must(t, err)
	config := string(example)
	if options.Berth == "" {
		config, _, _ = strings.Cut(config, "extenders:")
	} else {
		c.Admin.Kubectl(t, "create", "clusterrolebinding", options.Name, "--clusterrole=berth:scheduler", "--user="+user)
	}
	if options.Unthrottled {
		config = strings.Replace(config, "clientConnection:\n", "clientConnection:\n  qps: 5000\n  burst: 5000\n", 1)
	}
	pair := c.CA.Client(t, user)
	return c.StartScheduler(t, strings.NewReplacer(
		"/etc/kubernetes/scheduler.conf", c.User(t, user).Kubeconfig,
		"schedulerName: berth", "schedulerName: "+options.Name,
		"https://KUBE-APISERVER", options.Berth,
		"nodeCacheCapable: true", "nodeCacheCapable: "+strconv.FormatBool(!options.WholeNodes),
		"/etc/kubernetes/pki/ca.crt", c.CA.File,
		"/etc/kubernetes/pki/scheduler.crt", pair.CertFile,
		"/etc/kubernetes/pki/scheduler.key", pair.KeyFile,
	).Replace(config), options.Flags...)
}
