package plugin

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
)

const detailPrefix = "BERTH_DETAIL_"

// environment describes the claim to the command. The prefix keeps a member's owner from setting
// the likes of PATH, and details inherited from an enclosing claim are dropped.
func environment(inherited []string, claim *v1alpha1.Claim) []string {
	details := map[string]string{}
	maps.Copy(details, claim.Status.Details)
	encoded, _ := json.Marshal(details) // Strings always encode.
	env := append(slices.DeleteFunc(slices.Clone(inherited), func(entry string) bool {
		return strings.HasPrefix(entry, detailPrefix)
	}),
		"BERTH_CLAIM="+claim.Name,
		"BERTH_NAMESPACE="+claim.Namespace,
		"BERTH_POOL="+claim.Spec.Pool,
		"BERTH_MEMBER="+claim.Status.Member,
		"BERTH_FENCING_TOKEN="+strconv.FormatInt(claim.Status.FencingToken, 10),
		"BERTH_DETAILS="+string(encoded),
	)
	keys := map[string][]string{}
	for key := range details {
		name := detailPrefix + strings.Map(variableRune, key)
		keys[name] = append(keys[name], key)
	}
	for _, name := range slices.Sorted(maps.Keys(keys)) {
		// A name that two keys share would be a guess, and no variable can hold NUL. The JSON has both.
		if value := details[keys[name][0]]; len(keys[name]) == 1 && !strings.Contains(value, "\x00") {
			env = append(env, name+"="+value)
		}
	}
	return env
}

func variableRune(r rune) rune {
	switch {
	case 'a' <= r && r <= 'z':
		return r - 'a' + 'A'
	case 'A' <= r && r <= 'Z' || '0' <= r && r <= '9':
		return r
	default:
		return '_'
	}
}
