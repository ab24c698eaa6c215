package plugin

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/apimachinery/pkg/util/rand"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
)

// hangTime is how long berth may take over a question that costs it nothing.
const hangTime = 4 * time.Second

// checkServer says whether berth has refused a pod, which the cluster knows even if berth hangs, and then fails if it
// does. A real answer may take longer on a large cluster, so it asks about a pod that does not exist.
func (w *whyCommand) checkServer(ctx context.Context, c *connection, pod string) error {
	ctx, cancel := context.WithTimeout(ctx, hangTime)
	defer cancel()
	if pod != "" && !w.output.wanted() {
		w.quoteRefusals(ctx, c, pod)
	}
	err := c.probe(ctx)
	if err == nil {
		c.RESTClient().Get().Namespace(c.namespace).Resource("pods").Name("probe-" + rand.String(10)).SubResource("why").
			MaxRetries(0).Do(ctx)
	}
	if ctx.Err() != nil {
		return fmt.Errorf("berth hangs: it has not answered in %v. Run kubectl berth doctor", hangTime)
	}
	return err
}

// quoteRefusals says nothing of berth's own pods, or to a caller who may not read the pod and its events.
func (w *whyCommand) quoteRefusals(ctx context.Context, c *connection, name string) {
	core, err := coreclient.NewForConfig(c.config)
	if err != nil {
		return
	}
	pod, err := core.Pods(c.namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil || w.uid != "" && w.uid != string(pod.UID) {
		return
	}
	events, err := core.Events(c.namespace).List(ctx,
		metav1.ListOptions{FieldSelector: "reason=BindingRefused,involvedObject.uid=" + string(pod.UID)})
	if err != nil {
		return
	}
	if len(events.Items) == 0 {
		w.out.linef("berth has not refused pod %q, as far back as its events go", name)
		return
	}
	var times int32
	last := &events.Items[0]
	for i := range events.Items {
		if times += max(1, events.Items[i].Count); !events.Items[i].LastTimestamp.Before(&last.LastTimestamp) {
			last = &events.Items[i]
		}
	}
	w.out.linef("berth has refused pod %q %s, last %s ago:", name, count(int(times), "time"),
		duration.HumanDuration(time.Since(last.LastTimestamp.Time)))
	w.out.line("  " + last.Message)
}
