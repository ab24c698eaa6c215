package cluster_test

import (
	"testing"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func TestAClaimSetGetsRoundNeitherRightsNorAdmission(t *testing.T) {
	s := parallelSite(t)
	s.apply(object("Pool", "metadata: {name: SITE}, spec: {namespaces: [SITE]}") + "\n---" +
		policy(api.GroupName, "claims", "object.metadata.name != 'denied'"))
	set := func(second string) string {
		return object("ClaimSet", "metadata: {name: s}, claims: [{metadata: {name: first}, spec: {pool: SITE}}, "+
			"{metadata: {name: "+second+"}, spec: {pool: SITE}}]")
	}
	contains(t, s.kubectl(s.userWith("sets", may("create", "claimsets")), set("second"), "create"),
		"needs the right to create claims")

	tenant := s.userWith("both", may("create", "claimsets, claims"), may("get", "claims/why"))
	s.awaitOutput(tenant, set("denied"), denial, "create", "--dry-run=server")
	contains(t, s.kubectl(tenant, set("denied"), "create"), denial)
	contains(t, s.kubectl(s.Admin, "", "get", "bclaim"), "No resources found")
	contains(t, s.kubectl(tenant, set("second"), "create", "-o", "yaml"), "requestedBy: both")
	contains(t, s.kubectl(tenant, "", "get", "--raw", "/apis/berth.dev/v1alpha1/namespaces/"+s.ns+"/claims/first/why"),
		"NoMemberAvailable")
	// Sending it again must not show another user the claims' details.
	contains(t, s.kubectl(s.Admin, set("second"), "create"), "already exists")
}
