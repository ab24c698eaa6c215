package traffic

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"syscall"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/test/robustness/internal/model"
)

func answerOf(err error) (model.Answer, error) {
	refusal, replied := errors.AsType[*apierrors.StatusError](err)
	if errors.Is(err, errNotSent) || errors.Is(err, syscall.ECONNREFUSED) || apierrors.IsTooManyRequests(err) {
		return model.Answer{}, errNotSent
	}
	if !replied {
		return model.Answer{Result: model.Unknown}, nil
	}
	switch status := refusal.ErrStatus; {
	case status.Code == http.StatusServiceUnavailable || status.Code == http.StatusGatewayTimeout:
		return model.Answer{Result: model.Unknown}, nil
	case status.Code == http.StatusInsufficientStorage:
		return model.Answer{}, errNotSent
	case status.Code == http.StatusNotFound:
		return model.Answer{Result: model.NotFound}, nil
	case status.Code == http.StatusUnprocessableEntity:
		return model.Answer{Result: model.Invalid}, nil
	case status.Reason == metav1.StatusReasonAlreadyExists:
		return model.Answer{Result: model.AlreadyExists}, nil
	case status.Code == http.StatusConflict && status.Details != nil:
		return refusalOf(status), nil
	}
	return model.Answer{Result: model.Unknown}, fmt.Errorf("status %d: %w", refusal.ErrStatus.Code, err)
}

func refusalOf(status metav1.Status) model.Answer {
	var causes []string
	for _, cause := range status.Details.Causes {
		name, entry := string(cause.Type), 0
		list, index, _ := strings.Cut(cause.Field, "[")
		if _, err := fmt.Sscanf(index, "%d]", &entry); err == nil {
			name = model.EntryCause(list, entry, name)
		}
		causes = append(causes, name)
	}
	answer := model.Answer{Result: model.Refused, Causes: model.JoinCauses(causes...)}
	if strings.HasSuffix(status.Message, "the pod was failed") {
		answer.Result = model.PodFailed
	}
	return answer
}

func answerOfSet(set *api.BindingSet) model.Answer {
	var entries [model.MaxEntries]model.Result
	var causes []string
	for i, entry := range set.Bindings {
		status := ptr.Deref(entry.Status, api.BindingStatus{})
		switch {
		case status.Result == api.ResultBound:
			entries[i] = model.Done
		case status.PodFailed:
			entries[i] = model.PodFailed
		default:
			entries[i] = model.Result(status.Result)
		}
		for _, cause := range status.Causes {
			causes = append(causes, model.EntryCause("bindings", i, string(cause.Type)))
		}
	}
	switch {
	case set.Mode == api.ModeIndependent:
		return model.Answer{Result: model.Summary(entries), Entries: entries, Causes: model.JoinCauses(causes...)}
	case slices.Contains(entries[:], model.Done):
		return model.Answer{Result: model.Done}
	}
	return model.Answer{Result: entries[0]}
}
