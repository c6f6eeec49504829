// Package discover asks a cluster about kinds, and reads objects of kinds that it has found.
package discover

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"

	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	autoscaling "github.com/plimsoll-io/plimsoll/pkg/apis/autoscaling/v1alpha1"
)

// Finder asks afresh each time, since kinds come and go. A RESTMapper would not do: it knows
// nothing of subresources, so it cannot say that a kind has no /scale, and it goes on mapping a
// kind that has been removed. TestUnavailableKindsSayWhatIsMissing needs both.
type Finder struct {
	Discovery discovery.DiscoveryInterface
	Dynamic   dynamic.Interface
}

// NotInstalledError is the answer for a kind that the cluster does not serve.
type NotInstalledError struct{ Kind schema.GroupKind }

func (e NotInstalledError) Error() string { return e.Unwrap().Error() }

func (e NotInstalledError) Unwrap() error {
	return bounds.UnavailableError(fmt.Sprintf("the kind %s is not installed", e.Kind))
}

// Object finds the resource of a kind.
func (f Finder) Object(ctx context.Context, gvk schema.GroupVersionKind, namespaced bool) (*workloads.Kind, error) {
	kind, _, err := f.find(ctx, gvk, namespaced)
	return kind, err
}

// Workload finds a kind that roles may select, in the most preferred version that serves it. It may
// return the kind with an error, if only its definition cannot be read.
func (f Finder) Workload(ctx context.Context, gk schema.GroupKind) (*workloads.Kind, *workloads.Uses, error) {
	if builtin := workloads.Builtin(gk); builtin != nil {
		return builtin, BuiltinUses(builtin), nil
	}
	if gk.Group == autoscaling.GroupVersion.Group {
		return nil, nil, bounds.UnavailableError("a Scaler is not a workload; select the workload behind it")
	}
	group := metav1.APIGroup{Versions: []metav1.GroupVersionForDiscovery{{Version: "v1"}}}
	if gk.Group != "" {
		if err := f.get(ctx, gk, &group, "/apis", gk.Group); err != nil {
			return nil, nil, err
		}
	}
	for _, version := range group.Versions {
		kind, resources, err := f.find(ctx, gk.WithVersion(version.Version), true)
		if err == (NotInstalledError{gk}) { //nolint:errorlint // find returns it unwrapped
			continue
		} else if err != nil {
			return nil, nil, err
		}
		uses := &workloads.Uses{}
		if !slices.ContainsFunc(resources, func(r metav1.APIResource) bool { return r.Name == kind.Resource+"/scale" }) {
			kind.ReplicasPath = nil
			uses.NoScale = bounds.UnavailableError(fmt.Sprintf("the kind %s has no /scale subresource; say in workloads.counts where its count is", gk))
		}
		return kind, uses, f.readDefinition(ctx, kind, uses)
	}
	return nil, nil, NotInstalledError{gk}
}

// BuiltinUses says how roles may use a StatefulSet or a Deployment.
func BuiltinUses(kind *workloads.Kind) *workloads.Uses {
	return &workloads.Uses{NoCounts: bounds.UnavailableError(fmt.Sprintf("a %s is a group by itself; leave out counts", kind.Kind))}
}

// HowToList says what to add to the chart so that roles may use a kind in some way.
func HowToList(kind *workloads.Kind, use string) string {
	return fmt.Sprintf("add it to the chart's extraKinds, as {use: %s, group: %s, version: %s, kind: %s, resource: %s}",
		use, cmp.Or(kind.Group, `""`), kind.Version, kind.Kind, kind.Resource)
}

func (f Finder) get(ctx context.Context, gk schema.GroupKind, into runtime.Object, path ...string) error {
	if err := workloads.CheckGroup(gk.Group); err != nil {
		return bounds.UnavailableError(err.Error())
	}
	err := f.Discovery.RESTClient().Get().AbsPath(path...).Do(ctx).Into(into)
	if apierrors.IsNotFound(err) {
		return NotInstalledError{gk}
	}
	return err
}

func (f Finder) find(ctx context.Context, gvk schema.GroupVersionKind, namespaced bool) (*workloads.Kind, []metav1.APIResource, error) {
	prefix := "/apis"
	if gvk.Group == "" {
		prefix = "/api"
	}
	var list metav1.APIResourceList
	if err := f.get(ctx, gvk.GroupKind(), &list, prefix, gvk.Group, gvk.Version); err != nil {
		return nil, nil, err
	}
	for _, resource := range list.APIResources {
		if resource.Kind != gvk.Kind || strings.Contains(resource.Name, "/") {
			continue
		}
		if namespaced && !resource.Namespaced {
			return nil, nil, bounds.UnavailableError(fmt.Sprintf("the kind %s is not namespaced, and a role sees only its own namespace", gvk.GroupKind()))
		}
		return workloads.Conventional(gvk, resource.Name), list.APIResources, nil
	}
	return nil, nil, NotInstalledError{gvk.GroupKind()}
}

// Definitions is the resource of CustomResourceDefinitions.
var Definitions = apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions")

// readDefinition takes the paths behind /scale, and the schemas, from the kind's definition, if it has one.
func (f Finder) readDefinition(ctx context.Context, kind *workloads.Kind, uses *workloads.Uses) error {
	stored, err := f.Dynamic.Resource(Definitions).Get(ctx, kind.GVR().GroupResource().String(), metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return nil
	case apierrors.IsForbidden(err):
		return bounds.UnavailableError(fmt.Sprintf("the definition of %s may not be read: %s", kind.GVR().GroupResource(), HowToListEither(kind, uses)))
	case err != nil:
		return err
	}
	var crd apiextensionsv1.CustomResourceDefinition
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(stored.Object, &crd); err != nil {
		return err
	}
	ScalePaths(&crd, kind)
	uses.Schemas, uses.Generation = map[string]*workloads.Schema{}, crd.Generation
	for _, version := range crd.Spec.Versions {
		if version.Served && version.Schema != nil {
			uses.Schemas[version.Name] = workloads.SchemaOf(version.Schema.OpenAPIV3Schema)
		}
	}
	return nil
}

// ScalePaths sets the paths of a kind from its definition.
func ScalePaths(crd *apiextensionsv1.CustomResourceDefinition, kind *workloads.Kind) {
	for _, version := range crd.Spec.Versions {
		if version.Name == kind.Version && version.Subresources != nil && version.Subresources.Scale != nil {
			scale := version.Subresources.Scale
			kind.ReplicasPath, kind.ObservedPath = workloads.Path(scale.SpecReplicasPath), workloads.Path(scale.StatusReplicasPath)
			if scale.LabelSelectorPath != nil {
				kind.SelectorPath = workloads.Path(*scale.LabelSelectorPath)
			}
		}
	}
}

// HowToListEither is HowToList where it is not known how a role uses the kind.
func HowToListEither(kind *workloads.Kind, uses *workloads.Uses) string {
	if uses.NoScale != nil {
		return "it has no /scale, so a role needs workloads.counts; " + HowToList(kind, "Counts")
	}
	return HowToList(kind, "Workload") + ", or with use: Counts for a role that has counts"
}
