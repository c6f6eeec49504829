package kinds

import (
	"context"
	"fmt"
	"path"
	"strings"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/plimsoll-io/plimsoll/internal/cluster/discover"
	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
)

// errProbe marks a look at a kind that got no answer, as when the kind's own API is down.
var errProbe = bounds.UnavailableError("its API does not answer")

// probe finds a kind and checks that Plimsoll may use it. Every error makes the kind unavailable.
func (ws *Watches) probe(ctx context.Context, key Key) State {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	state, err := ws.source.Find(ctx, key)
	if err != nil && !bounds.IsUnavailable(err) {
		err = fmt.Errorf("the kind %s cannot be read, because %w: %w", key.Kind.GroupKind(), errProbe, err)
	}
	if err == nil {
		return state
	} else if state.Kind != nil {
		return State{Err: err, resource: state.Kind.Resource}
	}
	return State{Err: err}
}

// Server is the Source of a real cluster.
type Server struct {
	Kube    kubernetes.Interface
	Dynamic dynamic.Interface
}

// Find implements Source. It says what to grant if Plimsoll lacks a right.
func (s Server) Find(ctx context.Context, key Key) (state State, err error) {
	finder, hint := discover.Finder{Discovery: s.Kube.Discovery(), Dynamic: s.Dynamic}, ""
	if key.Purpose == AsWorkload {
		state.Kind, state.Uses, err = finder.Workload(ctx, key.Kind.GroupKind())
	} else {
		state.Kind, err = finder.Object(ctx, key.Kind, key.Purpose == AsOwner)
	}
	switch {
	case err != nil:
		return state, err
	case key.Purpose == AsOwner:
		hint = "add it to the chart's extraKinds, with use: Owner"
	case key.Purpose == AsWorkload:
		hint = discover.HowToListEither(state.Kind, state.Uses)
	}
	if err := s.may(ctx, state.Kind, "", hint, "get", "list", "watch"); err != nil || key.Purpose != AsWorkload {
		return state, err
	}
	uses := state.Uses
	if uses.NoScale == nil {
		uses.NoScale = s.may(ctx, state.Kind, "scale", hint, "update", "patch")
	}
	if uses.NoCounts == nil {
		uses.NoCounts = s.may(ctx, state.Kind, "", discover.HowToList(state.Kind, "Counts"), "patch")
	}
	for _, err := range []error{uses.NoScale, uses.NoCounts} {
		if err != nil && !bounds.IsUnavailable(err) {
			return state, err
		}
	}
	return state, nil
}

// may fails with an UnavailableError unless Plimsoll has all of some verbs.
func (s Server) may(ctx context.Context, kind *workloads.Kind, subresource, hint string, verbs ...string) error {
	for _, verb := range verbs {
		review, err := s.Kube.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, &authorizationv1.SelfSubjectAccessReview{
			Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &authorizationv1.ResourceAttributes{
				Verb: verb, Group: kind.Group, Resource: kind.Resource, Subresource: subresource,
			}},
		}, metav1.CreateOptions{})
		if err != nil {
			return fmt.Errorf("checking access to %s: %w", kind.Resource, err)
		}
		if !review.Status.Allowed {
			all := strings.Replace(strings.Join(verbs, ", "), ", "+verbs[len(verbs)-1], " and "+verbs[len(verbs)-1], 1)
			resource := path.Join(kind.GVR().GroupResource().String(), subresource)
			return bounds.UnavailableError(strings.TrimSuffix(fmt.Sprintf("Plimsoll may not %s %s: grant it %s on %[2]s (%[4]s)", verb, resource, all, hint), " ()"))
		}
	}
	return nil
}

// AwaitChange implements Source.
func (s Server) AwaitChange(ctx context.Context, found State) {
	stream, err := s.Dynamic.Resource(discover.Definitions).Watch(ctx, metav1.ListOptions{
		FieldSelector: fields.OneTermEqualSelector("metadata.name", found.Kind.GVR().GroupResource().String()).String(),
	})
	if apierrors.IsForbidden(err) {
		<-ctx.Done()
	}
	if err != nil {
		return
	}
	defer stream.Stop()
	// The watch begins with the definition as it is now.
	for event := range stream.ResultChan() {
		if definition, ok := event.Object.(metav1.Object); !ok || definition.GetGeneration() != found.Uses.Generation {
			return
		}
	}
}

// ListWatch implements Source.
func (s Server) ListWatch(kind *workloads.Kind, purpose Purpose) (*toolscache.ListWatch, runtime.Object) {
	if typed := kind.NewTyped(); typed != nil && purpose == AsWorkload {
		return toolscache.NewListWatchFromClient(s.Kube.AppsV1().RESTClient(), kind.Resource, metav1.NamespaceAll, fields.Everything()), typed
	}
	resource := s.Dynamic.Resource(kind.GVR())
	return &toolscache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return resource.List(ctx, options)
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (apiwatch.Interface, error) {
			return resource.Watch(ctx, options)
		},
	}, &unstructured.Unstructured{}
}
