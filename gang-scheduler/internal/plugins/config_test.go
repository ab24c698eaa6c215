package plugins

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes/fake"
)

const header = "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\n"

func TestSchedulerNames(t *testing.T) {
	for file, want := range map[string]string{
		"":                        "berth-gang volcano ",
		header + "profiles: [{}]": "berth-gang volcano ",
		header + "profiles: [{schedulerName: a}, {schedulerName: volcano}]": "a volcano ",
	} {
		c, err := Config([]byte(file), "volcano")
		if err != nil {
			t.Fatal(err)
		}
		got := ""
		for _, profile := range c.Profiles {
			got += profile.SchedulerName + " "
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", file, got, want)
		}
	}
}

// load also makes the plugins, which check their own arguments.
func load(t *testing.T, file string) error {
	c, err := Config([]byte(file))
	if err != nil {
		return err
	}
	client := fake.NewSimpleClientset()
	_, err = New(t.Context(), c, Sources{Client: client, Informers: informers.NewSharedInformerFactory(client, 0)})
	return err
}

func TestABadConfigurationNamesTheField(t *testing.T) {
	const fit = header + "profiles: [{pluginConfig: [{name: NodeResourcesFit, args: %s}]}]"
	for file, want := range map[string]string{
		header + "profile: []":                          `unknown field "profile"`,
		header + "extenders: [{urlPrefix: x}]":          "extenders",
		header + "percentageOfNodesToScore: 101":        "percentageOfNodesToScore",
		fmt.Sprintf(fit, "{ignoredResources: [a/b/c]}"): "ignoredResources[0]",
		fmt.Sprintf(fit, "{scoring: x}"):                `unknown field "scoring"`,
		"apiVersion: v1\nkind: Pod":                     `no kind "Pod"`,
	} {
		if err := load(t, file); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", file, err, want)
		}
	}
}
