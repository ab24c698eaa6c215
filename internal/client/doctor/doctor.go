// Package doctor checks an installation of berth from outside, and changes nothing.
package doctor

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apiversion "k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"berth.dev/berth/pkg/client/clientset"
	typed "berth.dev/berth/pkg/client/clientset/typed/berth/v1alpha1"
)

// The names that the manifests use.
const (
	namespace = "berth-system"
	account   = "berth"
)

// Verdict is how a check ended.
type Verdict string

// A check is skipped if the caller lacks the right to make it, or if it rests on one that failed.
const (
	OK      Verdict = "ok"
	Problem Verdict = "PROBLEM"
	Skipped Verdict = "skipped"
)

// Finding is the result of one check.
type Finding struct {
	Verdict Verdict
	Summary string
	// Details name what is wrong, and Remedy says what to do about it.
	Details []string
	Remedy  string
}

func ok(format string, args ...any) Finding {
	return Finding{Verdict: OK, Summary: fmt.Sprintf(format, args...)}
}

const maxDetails = 10

func problem(summary, remedy string, details ...string) Finding {
	if more := len(details) - maxDetails; more > 0 {
		details = append(details[:maxDetails], fmt.Sprintf("and %d more", more))
	}
	return Finding{Verdict: Problem, Summary: summary, Details: details, Remedy: remedy}
}

// Doctor examines one server.
type Doctor struct {
	config     *rest.Config
	core       kubernetes.Interface
	berth      typed.BerthV1alpha1Interface
	server     *apiversion.Info
	stuckAfter time.Duration
}

// New fails if the server, be it a cluster or a standalone berth, does not answer at all.
// A delivery counts as stuck once it is older than stuckAfter.
func New(config *rest.Config, stuckAfter time.Duration) (*Doctor, error) {
	config = rest.CopyConfig(config)
	config.QPS = -1
	if config.Timeout == 0 {
		config.Timeout = 30 * time.Second
	}
	core, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	berth, err := clientset.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	server, err := core.Discovery().ServerVersion()
	if apierrors.IsUnauthorized(err) {
		return nil, fmt.Errorf("%s does not accept the kubeconfig's credentials; ask for new ones: %w", config.Host, err)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot reach %s; check the kubeconfig, and that the server runs: %w", config.Host, err)
	}
	return &Doctor{config: config, core: core, berth: berth.BerthV1alpha1(), server: server, stuckAfter: stuckAfter}, nil
}

func (d *Doctor) standalone() bool { return strings.Contains(d.server.GitVersion, "+berth-") }

type check struct {
	name        string
	run         func(context.Context) (Finding, error)
	clusterOnly bool
	// needs names the earlier checks whose failure would only be repeated by this one.
	needs []string
}

// Examine yields the name and the finding of each check as it ends.
func (d *Doctor) Examine(ctx context.Context) iter.Seq2[string, Finding] {
	reached, ready := []string{"APIService"}, []string{"APIService", "readiness"}
	checks := []check{
		{name: "APIService", run: d.apiService, clusterOnly: true},
		{name: "pods", run: d.pods, clusterOnly: true},
		{name: "memory", run: d.memory, clusterOnly: true},
		{name: "rights", run: d.rights, clusterOnly: true},
		{name: "readiness", run: d.readiness, needs: reached},
		{name: "storage", run: d.storage, needs: reached},
		{name: "version", run: d.skew, needs: reached},
		{name: "guard", run: d.guard, clusterOnly: true},
		{name: "overrides", run: d.overrides, clusterOnly: true, needs: ready},
		{name: "refusals", run: d.refusals, clusterOnly: true, needs: ready},
		{name: "unchecked", run: d.unchecked, clusterOnly: true},
		{name: "deliveries", run: d.deliveries, clusterOnly: true, needs: ready},
		{name: "hosts", run: d.hosts, needs: ready},
		{name: "pools", run: d.pools, needs: ready},
		{name: "members", run: d.members, needs: ready},
	}
	return func(yield func(string, Finding) bool) {
		failed := map[string]bool{}
		for _, c := range checks {
			if c.clusterOnly && d.standalone() {
				continue
			}
			finding := c.find(ctx, failed)
			failed[c.name] = finding.Verdict == Problem
			if !yield(c.name, finding) {
				return
			}
		}
	}
}

func (c check) find(ctx context.Context, failed map[string]bool) Finding {
	if i := slices.IndexFunc(c.needs, func(name string) bool { return failed[name] }); i >= 0 {
		return Finding{Verdict: Skipped, Summary: "mend " + c.needs[i] + " first"}
	}
	finding, err := c.run(ctx)
	switch {
	case apierrors.IsForbidden(err):
		return Finding{Verdict: Skipped, Summary: err.Error()}
	case err != nil:
		return problem("the check could not be made", "Run doctor again. If this stays, read the server's log.", err.Error())
	}
	return finding
}
