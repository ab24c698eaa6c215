package plugin

import (
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/resource"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func TestPlain(t *testing.T) {
	for text, want := range map[string]string{
		`größe 日本 "a" \n`:   `größe 日本 "a" \n`,
		"\x1b[2J\a\r\n\x7f": `\x1b[2J\a\r\n\x7f`,
		"\u009b2J":          `\u009b2J`,
		"\x9b2J":            "\ufffd2J",
		"a\u202eb":          `a\u202eb`,
	} {
		if got := plain(text, ""); got != want {
			t.Errorf("plain(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestEnvironment(t *testing.T) {
	claim := &v1alpha1.Claim{Status: v1alpha1.ClaimStatus{Details: map[string]string{
		"api-url": "u", "a.b": "1", "a-b": "2", "nul": "\x00", "x=y é": "z",
	}}}
	var got []string
	for _, entry := range claimEnvironment([]string{"HOME=/h", "BERTH_DETAIL_OUTER=stale", "BERTH_1_MEMBER=stale"},
		[]*v1alpha1.Claim{claim}, make([]map[string]string, 1)) {
		if !strings.HasPrefix(entry, "BERTH_") || strings.HasPrefix(entry, "BERTH_DETAIL_") ||
			strings.HasPrefix(entry, "BERTH_1") {
			got = append(got, entry)
		}
	}
	if diff := cmp.Diff([]string{"HOME=/h", "BERTH_DETAIL_API_URL=u", "BERTH_DETAIL_X_Y__=z"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestBar(t *testing.T) {
	for share, want := range map[float64]string{
		0:           "....................   0%",
		0.001:       "#...................   1%",
		0.999:       "###################.  99%",
		1:           "#################### 100%",
		1.5:         "#################### 150%",
		math.Inf(1): "#################### over",
	} {
		if got := new(screen).bar(share, maxBarWidth); got != want {
			t.Errorf("bar(%v) = %q, want %q", share, got, want)
		}
	}
}

func TestAmount(t *testing.T) {
	for exact, want := range map[string]string{"1500m": "1500m", "1536Mi": "1536Mi", "16318412Ki": "15.6Gi"} {
		if got := amount(resource.MustParse(exact)); got != want {
			t.Errorf("amount(%s) = %s, want %s", exact, got, want)
		}
	}
}
