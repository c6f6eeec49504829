package registry

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/plimsoll-io/plimsoll/internal/cluster/lookup"
	"github.com/plimsoll-io/plimsoll/internal/model/records"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	autoscaling "github.com/plimsoll-io/plimsoll/pkg/apis/autoscaling/v1alpha1"
)

var scalers = autoscaling.GroupVersion.WithResource("scalers").GroupResource()

// scalerStorage shows each ScalerRecord as a Scaler. Selectors, paging, resourceVersions and
// bookmarks are the host's.
type scalerStorage struct {
	records client.WithWatch
	lookups *lookup.Lookups
	authz   authorizer.UnconditionalAuthorizer
}

var _ interface {
	rest.Storage
	rest.Scoper
	rest.SingularNameProvider
	rest.CategoriesProvider
	rest.Getter
	rest.Lister
	rest.Watcher
} = &scalerStorage{}

func (*scalerStorage) New() runtime.Object     { return &autoscaling.Scaler{} }
func (*scalerStorage) NewList() runtime.Object { return &autoscaling.ScalerList{} }
func (*scalerStorage) Destroy()                {}
func (*scalerStorage) NamespaceScoped() bool   { return true }
func (*scalerStorage) GetSingularName() string { return "scaler" }
func (*scalerStorage) Categories() []string    { return []string{"plimsoll"} }

func (s *scalerStorage) Get(ctx context.Context, name string, options *metav1.GetOptions) (runtime.Object, error) {
	var record records.ScalerRecord
	key := client.ObjectKey{Namespace: request.NamespaceValue(ctx), Name: name}
	if err := s.records.Get(ctx, key, &record, &client.GetOptions{Raw: options}); err != nil {
		var status apierrors.APIStatus
		// A 404 without a name means that the records' CRD is missing, not the Scaler.
		if apierrors.IsNotFound(err) && errors.As(err, &status) && !apierrors.IsUnexpectedServerError(err) &&
			status.Status().Details != nil && status.Status().Details.Name == name {
			return nil, apierrors.NewNotFound(scalers, name)
		}
		return nil, translate(err)
	}
	scaler := record.Scaler()
	var err error
	if scaler.Spec.Template, err = s.template(ctx, &record); err != nil {
		return nil, translate(err)
	}
	return scaler, nil
}

// template returns the excerpt of the pod template if the caller could have read it anyway.
func (s *scalerStorage) template(ctx context.Context, record *records.ScalerRecord) (*autoscaling.PodTemplate, error) {
	key := workloads.Key{Kind: record.WorkloadKind(), Namespace: record.Namespace, Name: record.TargetRefs[0].Name}
	if kind, name, ok := strings.Cut(record.TargetRefs[0].RunBy, "/"); ok {
		key.Kind, key.Name = schema.GroupKind{Group: appsv1.GroupName, Kind: kind}, name
	}
	l := s.lookups.In(key.Namespace, lookup.Cached)
	w, err := l.Workload(ctx, key)
	if w == nil && err == nil {
		w, err = s.lookups.In(key.Namespace, lookup.Live).Workload(ctx, key)
	}
	if w == nil {
		return nil, err
	}
	user, _ := request.UserFrom(ctx)
	decision, _, err := s.authz.Authorize(ctx, authorizer.AttributesRecord{
		User: user, Verb: "get", ResourceRequest: true, Namespace: w.Namespace, Name: w.Name,
		APIGroup: w.Kind.Group, APIVersion: w.Kind.Version, Resource: w.Kind.Resource,
	})
	if decision != authorizer.DecisionAllow {
		return nil, err
	}
	if w, err = l.WithContent(ctx, w); w == nil {
		return nil, err
	}
	return w.Template()
}

func hostOptions(ctx context.Context, options *internalversion.ListOptions) (*client.ListOptions, error) {
	var raw metav1.ListOptions
	if err := internalversion.Convert_internalversion_ListOptions_To_v1_ListOptions(options, &raw, nil); err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	return &client.ListOptions{Namespace: request.NamespaceValue(ctx), Limit: raw.Limit, Continue: raw.Continue, Raw: &raw}, nil
}

func (s *scalerStorage) List(ctx context.Context, options *internalversion.ListOptions) (runtime.Object, error) {
	passed, err := hostOptions(ctx, options)
	if err != nil {
		return nil, err
	}
	var stored records.ScalerRecordList
	if err := s.records.List(ctx, &stored, passed); err != nil {
		return nil, translate(err)
	}
	list := &autoscaling.ScalerList{ListMeta: stored.ListMeta, Items: make([]autoscaling.Scaler, len(stored.Items))}
	for i := range stored.Items {
		list.Items[i] = *stored.Items[i].Scaler()
	}
	return list, nil
}

func (s *scalerStorage) Watch(ctx context.Context, options *internalversion.ListOptions) (watch.Interface, error) {
	passed, err := hostOptions(ctx, options)
	if err != nil {
		return nil, err
	}
	upstream, err := s.records.Watch(ctx, &records.ScalerRecordList{}, passed)
	if err != nil {
		return nil, translate(err)
	}
	// watch.Filter would leak its goroutine if the client left with an event pending.
	events := make(chan watch.Event)
	proxy := watch.NewProxyWatcher(events)
	go func() {
		defer close(events)
		defer upstream.Stop()
		for {
			select {
			case <-proxy.StopChan():
				return
			case event, open := <-upstream.ResultChan():
				if !open {
					return
				}
				select {
				case events <- asScaler(event):
				case <-proxy.StopChan():
					return
				}
			}
		}
	}()
	return proxy, nil
}

func asScaler(event watch.Event) watch.Event {
	record, ok := event.Object.(*records.ScalerRecord)
	switch {
	case !ok:
		event.Object = &translate(apierrors.FromObject(event.Object)).ErrStatus
	case event.Type == watch.Bookmark:
		// The annotations mark the end of a streaming list.
		event.Object = &autoscaling.Scaler{ObjectMeta: metav1.ObjectMeta{ResourceVersion: record.ResourceVersion, Annotations: record.Annotations}}
	default:
		event.Object = record.Scaler()
	}
	return event
}

// translate passes on what the host says about the caller's request, such as a 410 or a bad
// selector, in terms of Scalers. What it says about Plimsoll is not the caller's fault.
func translate(err error) *apierrors.StatusError {
	var known apierrors.APIStatus
	if errors.As(err, &known) {
		switch status := known.Status(); status.Code {
		case http.StatusBadRequest, http.StatusGone, http.StatusUnprocessableEntity, http.StatusTooManyRequests, http.StatusGatewayTimeout:
			status.Message = strings.ReplaceAll(status.Message, "scalerrecords."+records.GroupVersion.Group, scalers.String())
			if status.Details != nil && status.Details.Group == records.GroupVersion.Group {
				status.Details.Group, status.Details.Kind = scalers.Group, scalers.Resource
			}
			return &apierrors.StatusError{ErrStatus: status}
		}
	}
	return apierrors.NewServiceUnavailable(fmt.Sprintf("Scalers cannot be read now: %v", err))
}
