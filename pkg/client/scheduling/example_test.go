package scheduling_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/pkg/client/clientset"
	"berth.dev/berth/pkg/client/scheduling"
)

func connect() *clientset.Clientset {
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	if err != nil {
		log.Fatal(err)
	}
	config.QPS = -1 // berth answers 429 when it has too much to do.
	return clientset.NewForConfigOrDie(config)
}

func binding(pod, host string) *v1alpha1.Binding {
	return &v1alpha1.Binding{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: pod},
		Target:     corev1.ObjectReference{Name: host},
	}
}

// Try hosts in order of preference, until one takes the pod.
func ExampleClient_Bind() {
	client := scheduling.New(connect())

	for _, host := range []string{"small", "large"} {
		reply, err := client.Bind(context.Background(), binding("web", host), metav1.CreateOptions{})
		if refusal, ok := errors.AsType[*scheduling.Refusal](err); ok && !refusal.PodFailed {
			fmt.Println(host, refusal.Causes[0].Type)
			continue
		}
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(host, reply.Status.Result)
		break
	}
	// Output:
	// small InsufficientResource
	// large Bound
}

// A scheduler that was written for Kubernetes keeps its Binding.
func ExampleFromCore() {
	ctx, berth := context.Background(), connect()
	pod, err := berth.BerthV1alpha1().Pods("default").Get(ctx, "db", metav1.GetOptions{})
	if err != nil {
		log.Fatal(err)
	}

	core := &corev1.Binding{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
		Target:     corev1.ObjectReference{Kind: "Node", Name: "large"},
	}
	reply, err := scheduling.New(berth).Bind(ctx, scheduling.FromCore(core), metav1.CreateOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(reply.Status.Result)
	// Output: Bound
}

// Each host has one GPU and each worker needs one, so the first plan binds neither.
func ExampleClient_BindGang() {
	ctx, client := context.Background(), scheduling.New(connect())

	plan := []*v1alpha1.Binding{binding("worker-0", "gpu-1"), binding("worker-1", "gpu-1")}
	_, err := client.BindGang(ctx, "train-42", plan, metav1.CreateOptions{})
	if refusal, ok := errors.AsType[*scheduling.Refusal](err); ok {
		for _, cause := range refusal.Causes {
			fmt.Println(cause.Pod, cause.Host, cause.Type)
		}
	}

	plan[1].Target.Name = "gpu-2"
	set, err := client.BindGang(ctx, "train-42", plan, metav1.CreateOptions{})
	if err != nil {
		log.Fatal(err)
	}
	for _, entry := range set.Bindings {
		fmt.Println(entry.Name, entry.Target.Name, entry.Status.Result)
	}
	// Output:
	// worker-1 gpu-1 InsufficientResource
	// worker-0 gpu-1 Bound
	// worker-1 gpu-2 Bound
}

// Borrow a member of a pool for as long as a job runs.
func ExampleClient_Hold() {
	ctx, client := context.Background(), scheduling.New(connect())

	claim, err := client.Acquire(ctx, &v1alpha1.Claim{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", GenerateName: "job-"},
		Spec:       v1alpha1.ClaimSpec{Pool: "ci", LeaseDuration: &metav1.Duration{Duration: time.Minute}},
	}, scheduling.AcquireOptions{Ready: true})
	if err != nil {
		log.Fatal(err)
	}
	err = client.Hold(ctx, claim, func(ctx context.Context) error {
		// ctx ends if the claim is lost.
		fmt.Println("testing on", claim.Status.Details["url"])
		return ctx.Err()
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: testing on https://m1.example.com
}

// Borrow a cluster and a phone, both or neither.
func ExampleClient_AcquireSet() {
	ctx, client := context.Background(), scheduling.New(connect())

	lease := &metav1.Duration{Duration: time.Minute}
	claims, err := client.AcquireSet(ctx, &v1alpha1.ClaimSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", GenerateName: "job-"},
		Claims: []v1alpha1.ClaimSetEntry{
			{Spec: v1alpha1.ClaimSpec{Pool: "ci", LeaseDuration: lease}},
			{Spec: v1alpha1.ClaimSpec{Pool: "phones", LeaseDuration: lease}},
		},
	}, scheduling.AcquireOptions{})
	if err != nil {
		log.Fatal(err)
	}
	err = client.HoldSet(ctx, claims, func(ctx context.Context) error {
		fmt.Println("testing on", claims[0].Status.Member, "and", claims[1].Status.Member)
		return ctx.Err()
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: testing on m1 and pixel
}
