package server

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/resourcequota"
	quotaconfig "k8s.io/apiserver/pkg/admission/plugin/resourcequota/apis/resourcequota"
	"k8s.io/apiserver/pkg/endpoints/request"
	quota "k8s.io/apiserver/pkg/quota/v1"
	"k8s.io/apiserver/pkg/quota/v1/generic"
	corelisters "k8s.io/client-go/listers/core/v1"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// quotaWorkers is kube-apiserver's number.
const quotaWorkers = 5

var claimCount = generic.ObjectCountQuotaResourceNameFor(api.Resource("claims"))

// quotas applies the cluster's ResourceQuotas to pods and claims. Pods are charged in admission. The registry charges
// claims itself, so that a set is charged whole and a refusal not at all.
type quotas struct {
	*resourcequota.QuotaAdmission
	lister corelisters.ResourceQuotaLister
	synced func() bool
}

func (s *server) enforceQuotas() error {
	plugin, err := resourcequota.NewResourceQuota(&quotaconfig.Configuration{}, quotaWorkers)
	if err != nil {
		return err
	}
	plugin.SetDrainedNotification(s.config.DrainedNotify())
	plugin.SetExternalKubeClientSet(s.cluster)
	plugin.SetExternalKubeInformerFactory(s.config.SharedInformerFactory)
	plugin.SetQuotaConfiguration(generic.NewConfiguration([]quota.Evaluator{
		generic.NewObjectCountEvaluator(api.Resource("pods"), nil, ""),
		claimListEvaluator{generic.NewObjectCountEvaluator(api.Resource("claims"), nil, "")},
	}, nil))
	informer := s.config.SharedInformerFactory.Core().V1().ResourceQuotas()
	q := quotas{plugin, informer.Lister(), informer.Informer().HasSynced}
	s.quota, s.config.AdmissionControl = q, admission.NewChainHandler(s.config.AdmissionControl, q)
	return plugin.ValidateInitialization()
}

// Validate implements admission.ValidationInterface.
func (q quotas) Validate(ctx context.Context, write admission.Attributes, o admission.ObjectInterfaces) error {
	if write.GetResource().GroupResource() != api.Resource("pods") {
		return nil
	}
	return q.QuotaAdmission.Validate(ctx, write, o)
}

// Limits implements registry.Quota.
func (q quotas) Limits(namespace string) bool {
	all, err := q.lister.ResourceQuotas(namespace).List(labels.Everything())
	return err != nil || !q.synced() || slices.ContainsFunc(all, func(each *corev1.ResourceQuota) bool {
		_, limited := each.Status.Hard[claimCount]
		return limited
	})
}

// Charge implements registry.Quota.
func (q quotas) Charge(ctx context.Context, namespace, name string, claims int, dryRun bool) error {
	caller, _ := request.UserFrom(ctx)
	version := api.SchemeGroupVersion
	return q.QuotaAdmission.Validate(ctx, admission.NewAttributesRecord(&api.ClaimList{Items: make([]api.Claim, claims)},
		nil, version.WithKind("Claim"), namespace, name, version.WithResource("claims"), "", admission.Create, nil, dryRun,
		caller), nil)
}

// claimListEvaluator counts each claim of a list.
type claimListEvaluator struct{ quota.Evaluator }

func (claimListEvaluator) Usage(list runtime.Object) (corev1.ResourceList, error) {
	count := int64(len(list.(*api.ClaimList).Items))
	return corev1.ResourceList{claimCount: *resource.NewQuantity(count, resource.DecimalSI)}, nil
}
