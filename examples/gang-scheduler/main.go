// Gang-scheduler is an example of a scheduler on berth. It places berth's own pods in gangs: all
// the pods of a gang get hosts, or none does.
//
// A gang is the pods of a namespace with the same label example.com/gang. It is placed once it has
// as many pods as their label example.com/gang-size says.
//
// Run as many copies as you like. They elect no leader and take no lock: each plans from a cache
// that may be stale, and berth refuses the plans that no longer fit.
package main

import (
	"context"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	"k8s.io/client-go/tools/clientcmd"

	"berth.dev/berth/pkg/client/clientset"
	"berth.dev/berth/pkg/client/informers"
	"berth.dev/berth/pkg/client/scheduling"
)

const period = 250 * time.Millisecond

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(clientcmd.NewDefaultClientConfigLoadingRules(),
		nil).ClientConfig()
	if err != nil {
		return err
	}
	config.QPS = -1 // berth answers 429 when it has too much to do.
	berth, err := clientset.NewForConfig(config)
	if err != nil {
		return err
	}

	factory := informers.NewSharedInformerFactory(berth, 0)
	s := &scheduler{
		client: scheduling.New(berth),
		pods:   factory.Berth().V1alpha1().Pods().Lister(),
		hosts:  factory.Berth().V1alpha1().Hosts().Lister(),
		avoid:  map[placement]time.Time{},
	}
	factory.Start(ctx.Done())
	factory.WaitForCacheSync(ctx.Done())
	log.Print("watching for gangs")
	for ticks := time.Tick(period); ctx.Err() == nil; <-ticks {
		if err := s.pass(ctx); err != nil {
			return err
		}
	}
	return nil
}
