package cluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/model/inventory"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
)

const (
	podsTimeout = 5 * time.Second
	// maxPods bounds the memory that one group's pods take.
	maxPods = 2000
)

// API reads from kube-apiserver and writes to it. It is a lookup.API.
type API struct {
	client.WithWatch
	Kube    kubernetes.Interface
	Dynamic dynamic.Interface
	// objects is told of Plimsoll's own writes, before a watch could show them.
	objects *inventory.Inventory
}

// NewAPI returns the API of a manager's cluster.
func NewAPI(mgr manager.Manager, objects *inventory.Inventory) (*API, error) {
	api, protobuf := &API{objects: objects}, rest.CopyConfig(mgr.GetConfig())
	protobuf.ContentType = runtime.ContentTypeProtobuf
	var errs [3]error
	api.Kube, errs[0] = kubernetes.NewForConfigAndClient(protobuf, mgr.GetHTTPClient())
	api.Dynamic, errs[1] = dynamic.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	api.WithWatch, errs[2] = client.NewWithWatch(mgr.GetConfig(), client.Options{
		HTTPClient: mgr.GetHTTPClient(), Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(), FieldOwner: workloads.FieldManager,
	})
	return api, errors.Join(errs[:]...)
}

// Workload implements lookup.API.
func (a *API) Workload(ctx context.Context, kind *workloads.Kind, namespace, name string) (_ *workloads.Workload, err error) {
	var obj runtime.Object
	if kind.NewTyped() != nil {
		obj, err = a.Kube.AppsV1().RESTClient().Get().Namespace(namespace).Resource(kind.Resource).Name(name).Do(ctx).Get()
	} else {
		obj, err = a.Dynamic.Resource(kind.GVR()).Namespace(namespace).Get(ctx, name, metav1.GetOptions{})
	}
	if err != nil {
		return nil, ignoreMissing(err)
	}
	return a.workloadOf(kind, obj)
}

// ignoreMissing drops the error for an object that does not exist. A version of a kind that is no
// longer served gives a 404 too, which names no object and says nothing about one.
func ignoreMissing(err error) error {
	var status apierrors.APIStatus
	if apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err) && errors.As(err, &status) &&
		status.Status().Details != nil && status.Status().Details.Name != "" {
		return nil
	}
	return err
}

// workloadOf takes the cache's copy of a workload if that is the same version. It is packed already, and
// its expressions may have been evaluated.
func (a *API) workloadOf(kind *workloads.Kind, obj runtime.Object) (*workloads.Workload, error) {
	read := obj.(metav1.Object)
	known := a.objects.Workload(workloads.Key{Kind: kind.GroupKind(), Namespace: read.GetNamespace(), Name: read.GetName()})
	if known != nil && known.Kind == kind && known.ResourceVersion == read.GetResourceVersion() && known.IsAsStored() {
		return known, nil
	}
	return kind.From(obj)
}

// Workloads implements lookup.API.
func (a *API) Workloads(ctx context.Context, kind *workloads.Kind, namespace string, selector labels.Selector) (found []*workloads.Workload, err error) {
	var list runtime.Object
	if kind.NewTyped() != nil {
		list, err = a.Kube.AppsV1().RESTClient().Get().Namespace(namespace).Resource(kind.Resource).Param("labelSelector", selector.String()).Do(ctx).Get()
	} else {
		list, err = a.Dynamic.Resource(kind.GVR()).Namespace(namespace).List(ctx, metav1.ListOptions{LabelSelector: selector.String()})
	}
	if err != nil {
		return nil, err
	}
	err = meta.EachListItem(list, func(obj runtime.Object) error {
		w, err := a.workloadOf(kind, obj)
		if err == nil {
			found = append(found, w)
		}
		return err
	})
	return found, err
}

// Owner implements lookup.API.
func (a *API) Owner(ctx context.Context, kind *workloads.Kind, namespace, name string) (*unstructured.Unstructured, error) {
	owner, err := a.Object(ctx, kind, namespace, name)
	if owner != nil {
		owner.SetManagedFields(nil)
	}
	return owner, err
}

// Object implements lookup.API.
func (a *API) Object(ctx context.Context, kind *workloads.Kind, namespace, name string) (*unstructured.Unstructured, error) {
	object, err := a.Dynamic.Resource(kind.GVR()).Namespace(namespace).Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsForbidden(err) {
		return nil, bounds.UnavailableError(err.Error())
	} else if err != nil {
		return nil, ignoreMissing(err)
	}
	return object, nil
}

// May asks kube-apiserver whether a user may do something.
func (a *API) May(ctx context.Context, user authenticationv1.UserInfo, what authorizationv1.ResourceAttributes) (bool, error) {
	spec := authorizationv1.SubjectAccessReviewSpec{ResourceAttributes: &what, User: user.Username, Groups: user.Groups, UID: user.UID, Extra: map[string]authorizationv1.ExtraValue{}}
	for key, values := range user.Extra {
		spec.Extra[key] = authorizationv1.ExtraValue(values)
	}
	review, err := a.Kube.AuthorizationV1().SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{Spec: spec}, metav1.CreateOptions{})
	return err == nil && review.Status.Allowed, err
}

// Pods implements lookup.API.
func (a *API) Pods(ctx context.Context, w *workloads.Workload) ([]corev1.Pod, error) {
	// Pods that cannot be read hold the count, and the request needs time left to say so.
	ctx, cancel := context.WithTimeout(ctx, podsTimeout)
	defer cancel()
	list, err := a.Kube.CoreV1().Pods(w.Namespace).List(ctx, metav1.ListOptions{LabelSelector: w.Selector, Limit: maxPods})
	switch {
	case apierrors.IsForbidden(err):
		return nil, bounds.UnavailableError("Plimsoll may not list pods; its chart grants that")
	case err != nil:
		return nil, fmt.Errorf("they could not be listed: %w", err)
	case list.Continue != "":
		return nil, bounds.UnavailableError(fmt.Sprintf("there are more than %d", maxPods))
	}
	return list.Items, nil
}
