package plugin

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// optionalVariable matches what an enclosing claim may have set, and this command might not overwrite.
var optionalVariable = regexp.MustCompile(`^BERTH_((DETAIL|SECRET|\d+)_|EXPIRES_AT=)`)

// claimEnvironment describes each claim under its number, and the first without one too.
func claimEnvironment(inherited []string, claims []*v1alpha1.Claim, secrets []map[string]string) []string {
	env := append(slices.DeleteFunc(slices.Clone(inherited), optionalVariable.MatchString),
		"BERTH_NAMESPACE="+claims[0].Namespace)
	var members []string
	for i, claim := range claims {
		env = append(env, claimVariables("BERTH_"+strconv.Itoa(i)+"_", claim, secrets[i])...)
		members = append(members, claim.Status.Member)
	}
	env = append(env, claimVariables("BERTH_", claims[0], secrets[0])...)
	return append(env, "BERTH_MEMBERS="+strings.Join(members, " "))
}

func claimVariables(prefix string, claim *v1alpha1.Claim, secrets map[string]string) []string {
	status := &claim.Status
	return slices.Concat(memberVariables(prefix, claim.Spec.Pool, status.Member, status.FencingToken, status.Details),
		variables(prefix+"SECRET_", secrets), []string{prefix + "CLAIM=" + claim.Name})
}

// memberEnvironment describes a member to the commands of its owner.
func memberEnvironment(inherited []string, member *v1alpha1.Member, secrets map[string]string) []string {
	return slices.Concat(slices.DeleteFunc(slices.Clone(inherited), optionalVariable.MatchString),
		memberVariables("BERTH_", member.Spec.Pool, member.Name, member.Status.FencingToken, member.Spec.Details),
		variables("BERTH_SECRET_", secrets),
		[]string{
			"BERTH_LABELS=" + jsonObject(member.Labels), "BERTH_CAPACITY=" + jsonObject(member.Spec.Capacity),
			"BERTH_HOST=" + member.Spec.Host,
		})
}

func jsonObject[K ~string, V string | resource.Quantity](entries map[K]V) string {
	if entries == nil {
		return "{}"
	}
	encoded, _ := json.Marshal(entries) // Strings and quantities always encode.
	return string(encoded)
}

// memberVariables gives each detail a prefix, which keeps a member's owner from setting the likes of PATH.
func memberVariables(prefix, pool, member string, token int64, details map[string]string) []string {
	env := []string{
		prefix + "POOL=" + pool,
		prefix + "MEMBER=" + member,
		prefix + "FENCING_TOKEN=" + strconv.FormatInt(token, 10),
		prefix + "DETAILS=" + jsonObject(details),
	}
	return append(env, variables(prefix+"DETAIL_", details)...)
}

func variables(prefix string, values map[string]string) (env []string) {
	keys := map[string][]string{}
	for key := range values {
		name := prefix + strings.Map(variableRune, key)
		keys[name] = append(keys[name], key)
	}
	for _, name := range slices.Sorted(maps.Keys(keys)) {
		// A name that two keys share would be a guess, and no variable can hold NUL. The JSON has both.
		if value := values[keys[name][0]]; len(keys[name]) == 1 && !strings.Contains(value, "\x00") {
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
