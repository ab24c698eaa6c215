package delivery

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"berth.dev/berth/internal/server/cluster/core"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func TestOnlyAnUnbrokenRunOfUnclearAnswersIsARefusal(t *testing.T) {
	for name, c := range map[string]struct {
		earlier step
		between int
		want    bool
	}{
		"nothing but 500":            {stepBinding, http.StatusInternalServerError, true},
		"an outage between":          {stepBinding, http.StatusServiceUnavailable, false},
		"the first was for a volume": {stepVolumes, http.StatusInternalServerError, false},
	} {
		t.Run(name, func(t *testing.T) {
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				w.WriteHeader(c.between)
			}))
			defer server.Close()
			cluster, err := core.New(&rest.Config{Host: server.URL}, core.Policy{})
			if err != nil {
				t.Fatal(err)
			}
			controller, record := &Controller{cluster: cluster, tracker: newTracker()}, &api.Pod{}
			record.Namespace, record.Status.ClusterPod = "ns", &api.ClusterPodStatus{
				Name: "web", UID: "uid", Delivery: api.DeliveryPending,
			}
			controller.tracker.put(record, nil, time.Now())
			controller.tracker.take("uid")
			next := func() *task {
				e, _ := controller.tracker.get("uid")
				return &task{Controller: controller, entry: e, job: job{podRef: podRef{"ns", "uid"}}}
			}

			next().setUnclear(unclearRun{c.earlier, time.Now().Add(-2 * unclearLimit)})
			if next().run(t.Context()) == nil {
				t.Fatal("the task met no error")
			}
			if got := next().isFinal(stepBinding, apierrors.NewInternalError(errors.New("blip"))); got != c.want {
				t.Errorf("the next 500 is a refusal: %v", got)
			}
		})
	}
}
