package main

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/pkg/client/clientset"
	"berth.dev/berth/test/internal/harness"
)

// encodings sets protobuf beside JSON as the Go client uses them, so the client's own coding counts too.
func (b *bench) encodings(t harness.T) {
	jsonSets, jsonLists := b.inEncoding(t, "JSON", runtime.ContentTypeJSON)
	sets, lists := b.inEncoding(t, "protobuf", runtime.ContentTypeProtobuf)
	b.then(func() {
		b.note("Protobuf against JSON: sets of 64", fmt.Sprintf("%.2fx", sets.rate/jsonSets.rate))
		b.note("Protobuf against JSON: lists", fmt.Sprintf("%.2fx", lists.rate/jsonLists.rate))
	})
}

func (b *bench) inEncoding(t harness.T, name, contentType string) (sets, lists *measurement) {
	server, c := startBerth(t)
	config := rest.CopyConfig(server.Config)
	config.ContentType, config.AcceptContentTypes, config.QPS = contentType, contentType, -1
	config.DisableCompression = true
	berth, count := clientset.NewForConfigOrDie(config).BerthV1alpha1(), b.count(25600)/setSize
	p := newFleet(t, c, berthAPI, b.hosts(500)).pending(t, "pod", count*setSize)
	b.then(func() { p.check(t) })
	servers := []*harness.Process{server.Process}
	sets = b.enter(load{
		id: "sets-" + name, title: "Sets of 64, Go client, " + name, subject: ofBerth, servers: servers,
		clients: setClients, requests: count, each: setSize,
		send: func(_, set int) error {
			_, err := berth.BindingSets("default").Create(context.Background(), p.typedSet(set), metav1.CreateOptions{})
			return err
		},
	})
	return sets, b.enter(load{
		id: "lists-" + name, title: "Lists of every pod, Go client, " + name, subject: ofBerth, servers: servers,
		clients: 1, requests: 2 * turns, each: p.count,
		send: func(int, int) error {
			list, err := berth.Pods("default").List(context.Background(), metav1.ListOptions{})
			if err == nil && len(list.Items) != p.count {
				err = fmt.Errorf("a list has %d of %d pods", len(list.Items), p.count)
			}
			return err
		},
	})
}

// typedSet is what bindSet sends.
func (p pods) typedSet(number int) *v1alpha1.BindingSet {
	set := &v1alpha1.BindingSet{Bindings: make([]v1alpha1.BindingSetEntry, setSize)}
	set.Name = fmt.Sprint("set-", number)
	for entry := range set.Bindings {
		i, binding := number*setSize+entry, &set.Bindings[entry]
		binding.Name, binding.Target.Name = p.name(i), p.hostOf(i)
		binding.Annotations = map[string]string{taskKey: p.name(i), schedulerKey: "bench"}
	}
	return set
}
