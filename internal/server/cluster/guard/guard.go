// Package guard is the admission webhook through which a scheduler that knows nothing of berth commits all the same.
//
// kube-apiserver applies the webhook's failure policy when a call fails, which under enforce lets the write through. So
// a write that cannot be judged in time is denied with 429, and its writer tries again. A replica that keeps failing
// sends its calls to the others. Only an outage is answered with an error. load.go has the times.
package guard

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/reports"
	"berth.dev/berth/internal/server/bodies"
	"berth.dev/berth/internal/server/cluster/audit"
	"berth.dev/berth/internal/server/cluster/call"
	"berth.dev/berth/internal/server/cluster/decide"
)

const (
	// maxReviewBytes holds two of the largest objects that kube-apiserver takes.
	maxReviewBytes = 8 << 20
	smallBytes     = 64 << 10
	budgetBytes    = 64 << 20
)

// mode ends the path of a route.
type mode string

const (
	auditing  mode = "audit"
	enforcing mode = "enforce"
)

// exempt has the namespaces whose pods must come back whatever state berth is in.
var exempt = []string{metav1.NamespaceSystem, "berth-system"}

// Guard answers kube-apiserver's reviews.
type Guard struct {
	decider         *decide.Decider
	load            *load
	schedulers      schedulerNames
	auditSchedulers []string
}

// New returns a guard that only audits the writes of some schedulers. Call it before the cluster runs.
func New(decider *decide.Decider, auditSchedulers []string) *Guard {
	registerMetrics()
	watchCoverage(decider.Cluster)
	return &Guard{decider: decider, load: newLoad(decider.Ledger.StalledFor), auditSchedulers: auditSchedulers}
}

// Routes has a handler for each mode, by path. They must be behind authentication and authorization.
func (g *Guard) Routes() map[string]http.Handler {
	routes, budget := map[string]http.Handler{}, bodies.NewBudget(budgetBytes, smallBytes)
	for _, m := range []mode{auditing, enforcing} {
		route := call.Handler(budget, maxReviewBytes,
			func(ctx context.Context, review *admissionv1.AdmissionReview) (*admissionv1.AdmissionReview, error) {
				return g.review(ctx, m, review)
			}, func(refusal error, body io.Reader) *admissionv1.AdmissionReview {
				if m == enforcing {
					if denial := denyUnread(refusal, body); denial != nil {
						g.count(m, judgement{refusal: denial.Response.Result}, nil)
						return denial
					}
				}
				g.count(m, judgement{}, refusal)
				return nil
			})
		routes[call.Prefix+"guard/"+string(m)] = g.load.diverting(m, route)
	}
	routes[reports.HoldersPath] = call.Report(g.holders)
	routes[reports.AuditPath] = call.Report(g.report)
	return routes
}

// objectionBy is for a write whose scheduler is not known.
func objectionBy(w *write, pod string) audit.Objection {
	return audit.Objection{
		Scheduler: fmt.Sprintf("%s%.200s", reports.ByUser, w.user), User: w.user, Namespace: w.namespace, Pod: pod,
	}
}

// judgement is what a write's checks came to.
type judgement struct {
	// refusal is nil if the write may go ahead.
	refusal *metav1.Status
	// objection has causes if the refusal is for a constraint.
	objection audit.Objection
}

func (g *Guard) review(
	ctx context.Context, m mode, review *admissionv1.AdmissionReview,
) (*admissionv1.AdmissionReview, error) {
	w, err := parse(review)
	if err != nil {
		decisions.WithLabelValues(string(m), resultError).Inc()
		return nil, call.Malformed(err.Error())
	}
	w.audit = m == auditing
	var j judgement
	if !slices.Contains(exempt, w.namespace) {
		j, err = g.load.judge(ctx, m, func(ctx context.Context) (judgement, error) { return g.judge(ctx, w) })
	}
	if w.audit {
		m = auditing
	}
	if !w.dryRun {
		g.count(m, j, err)
	}
	if err != nil {
		return nil, err
	}
	response := &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: j.refusal == nil || w.audit}
	switch {
	case j.refusal == nil:
	case w.audit:
		response.Warnings = []string{"berth would refuse this: " + j.refusal.Message}
		response.AuditAnnotations = map[string]string{"would-refuse": j.refusal.Message}
	default:
		response.Result, response.AuditAnnotations = j.refusal, map[string]string{"refused": j.refusal.Message}
	}
	return &admissionv1.AdmissionReview{TypeMeta: review.TypeMeta, Response: response}, nil
}

func (g *Guard) judge(ctx context.Context, w *write) (judgement, error) {
	// kube-apiserver may do anything. Whoever else was given this route gets no room that they could not have taken.
	if err := g.decider.Rights.May(ctx, w.right); err != nil {
		return judgement{}, err
	}
	switch {
	case w.binding != nil:
		return g.judgeBinding(ctx, w)
	case w.oldPod != nil:
		return g.judgeResize(ctx, w)
	case w.claim != nil:
		return g.judgeAllocation(ctx, w)
	}
	return g.judgeCreation(ctx, w)
}
