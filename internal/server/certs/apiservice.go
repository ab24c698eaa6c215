package certs

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
)

const apiServicesPath = "/apis/apiregistration.k8s.io/v1/apiservices"

var apiServiceName = v1alpha1.SchemeGroupVersion.Version + "." + v1alpha1.GroupName

// apiService is the part of an APIService that berth reads. Sent as a merge patch, it sets the
// bundle only if the object has not changed since.
type apiService struct {
	Metadata struct {
		ResourceVersion string `json:"resourceVersion"`
	} `json:"metadata"`
	Spec struct {
		CABundle []byte `json:"caBundle"`
	} `json:"spec"`
}

// getAPIService returns nil if berth is not registered.
func getAPIService(ctx context.Context, client rest.Interface) (*apiService, error) {
	body, err := client.Get().AbsPath(apiServicesPath, apiServiceName).SetHeader("Accept", "application/json").Do(ctx).
		Raw()
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading APIService %s: %w", apiServiceName, err)
	}
	service := &apiService{}
	return service, json.Unmarshal(body, service)
}

func (s *apiService) publish(ctx context.Context, client rest.Interface, bundle []byte) error {
	if bytes.Equal(s.Spec.CABundle, bundle) {
		return nil
	}
	s.Spec.CABundle = bundle
	patch, err := json.Marshal(s)
	if err != nil {
		return err
	}
	request := client.Patch(types.MergePatchType).AbsPath(apiServicesPath, apiServiceName).Param("fieldManager",
		fieldManager)
	if err := request.Body(patch).Do(ctx).Error(); err != nil {
		return fmt.Errorf("setting the caBundle of APIService %s: %w", apiServiceName, err)
	}
	return nil
}
