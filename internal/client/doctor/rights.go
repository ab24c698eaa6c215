package doctor

import (
	"context"
	"strings"

	"golang.org/x/sync/errgroup"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/auth/rbac/validation"

	"berth.dev/berth/artifacts/base/rbac"
)

func (d *Doctor) rights(ctx context.Context) (Finding, error) {
	_, err := d.core.CoreV1().ServiceAccounts(namespace).Get(ctx, account, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return Finding{Verdict: Skipped, Summary: "there is no ServiceAccount " + namespace + "/" + account}, nil
	}
	needed := append(neededRights(), d.secretRights(ctx)...)
	allowed := make([]bool, len(needed))
	var reviews errgroup.Group
	reviews.SetLimit(8)
	for i := range needed {
		reviews.Go(func() (err error) {
			allowed[i], err = d.serverMay(ctx, &needed[i])
			return err
		})
	}
	if err := reviews.Wait(); err != nil {
		return Finding{}, err
	}
	var missing []string
	for i, right := range needed {
		if !allowed[i] {
			resource := strings.TrimSuffix(right.Resource+"."+right.Group, ".")
			missing = append(missing, right.Verb+" "+strings.TrimSuffix(resource+"/"+right.Subresource, "/"))
		}
	}
	if len(missing) > 0 {
		return problem("berth's ServiceAccount lacks rights",
			"Apply this release's roles: kubectl apply -f artifacts/base/rbac, or helm upgrade.", missing...), nil
	}
	preempts, err := d.serverMay(ctx, &authorizationv1.ResourceAttributes{Verb: "delete", Resource: "pods"})
	if preempts {
		return ok("berth has all that it needs, and may preempt"), err
	}
	return ok("berth has all that it needs, and may not preempt"), err
}

func neededRights() []authorizationv1.ResourceAttributes {
	rights := []authorizationv1.ResourceAttributes{{
		Verb: "get", Resource: "configmaps", Namespace: metav1.NamespaceSystem, Name: "extension-apiserver-authentication",
	}}
	for _, rule := range rbac.Rules("berth:server") {
		for _, single := range validation.BreakdownRule(rule) {
			resource, subresource, _ := strings.Cut(single.Resources[0], "/")
			rights = append(rights, authorizationv1.ResourceAttributes{
				Verb: single.Verbs[0], Group: single.APIGroups[0], Resource: resource, Subresource: subresource,
				Name: strings.Join(single.ResourceNames, ""),
			})
		}
	}
	return rights
}

// secretRights are for the authorities that are installed. It reads no more of a Secret than that it exists.
func (d *Doctor) secretRights(ctx context.Context) (rights []authorizationv1.ResourceAttributes) {
	for _, name := range []string{"berth-serving-ca", "berth-etcd-ca"} {
		exists := d.core.CoreV1().RESTClient().Get().Namespace(namespace).Resource("secrets").Name(name).
			SetHeader("Accept", "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1").Do(ctx).Error() == nil
		if !exists {
			continue
		}
		for _, verb := range []string{"get", "update"} {
			rights = append(rights,
				authorizationv1.ResourceAttributes{Verb: verb, Resource: "secrets", Namespace: namespace, Name: name})
		}
	}
	return rights
}

func (d *Doctor) serverMay(ctx context.Context, right *authorizationv1.ResourceAttributes) (bool, error) {
	review, err := d.core.AuthorizationV1().SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{
		Spec: authorizationv1.SubjectAccessReviewSpec{
			User: "system:serviceaccount:" + namespace + ":" + account,
			Groups: []string{
				"system:authenticated", "system:serviceaccounts", "system:serviceaccounts:" + namespace,
			},
			ResourceAttributes: right,
		},
	}, metav1.CreateOptions{})
	return err == nil && review.Status.Allowed, err
}
