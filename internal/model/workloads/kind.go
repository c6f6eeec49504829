// Package workloads gives StatefulSets, Deployments and custom kinds with /scale one small form.
package workloads

import (
	"cmp"
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// Kind is a kind of workload, and where its objects keep what /scale shows.
type Kind struct {
	schema.GroupVersionKind
	Resource string
	// ReplicasPath is nil if the kind has no /scale.
	ReplicasPath, ObservedPath, SelectorPath []string
}

// The kinds that are read through their Go types.
var (
	StatefulSet = Conventional(appsv1.SchemeGroupVersion.WithKind("StatefulSet"), "statefulsets")
	Deployment  = Conventional(appsv1.SchemeGroupVersion.WithKind("Deployment"), "deployments")
)

// Conventional describes a kind that has its fields where Kubernetes' own kinds do.
func Conventional(gvk schema.GroupVersionKind, resource string) *Kind {
	return &Kind{
		GroupVersionKind: gvk, Resource: resource,
		ReplicasPath: Path(".spec.replicas"), ObservedPath: Path(".status.replicas"), SelectorPath: Path(".spec.selector"),
	}
}

// Builtin returns StatefulSet, Deployment or nil.
func Builtin(kind schema.GroupKind) *Kind {
	for _, builtin := range []*Kind{StatefulSet, Deployment} {
		if builtin.GroupKind() == kind {
			return builtin
		}
	}
	return nil
}

// Path splits a path as a CustomResourceDefinition's scale subresource gives it.
func Path(path string) []string {
	return strings.Split(strings.TrimPrefix(path, "."), ".")
}

// GVR is the kind's resource.
func (k *Kind) GVR() schema.GroupVersionResource {
	return k.GroupVersion().WithResource(k.Resource)
}

// KindOf is the kind that a role selects.
func KindOf(selection plimsoll.Workloads) schema.GroupKind {
	apiVersion, kind := cmp.Or(selection.APIVersion, "apps/v1"), cmp.Or(selection.Kind, StatefulSet.Kind)
	return schema.FromAPIVersionAndKind(apiVersion, kind).GroupKind()
}

// KindsOf lists the kind that a role selects, and that which runs its counts.
func KindsOf(selection plimsoll.Workloads) []schema.GroupKind {
	if counts := selection.Counts; counts != nil && counts.RunBy != "" {
		return []schema.GroupKind{KindOf(selection), {Group: appsv1.GroupName, Kind: counts.RunBy}}
	}
	return []schema.GroupKind{KindOf(selection)}
}

// NewTyped returns an empty object of a built-in kind, or nil for any other.
func (k *Kind) NewTyped() runtime.Object {
	switch k {
	case StatefulSet:
		return &appsv1.StatefulSet{}
	case Deployment:
		return &appsv1.Deployment{}
	}
	return nil
}

// CheckGroup refuses an API group that is no DNS name. It becomes a part of URLs.
func CheckGroup(group string) error {
	if group != "" && len(content.IsDNS1123Subdomain(group)) > 0 {
		return fmt.Errorf("%q is not an API group, such as apps or example.com", group)
	}
	return nil
}

// Uses says how roles may use a kind. It can change while the kind is being watched.
type Uses struct {
	// NoScale and NoCounts, if set, say why a role cannot take its objects for groups, or their fields.
	NoScale, NoCounts error
	// Schemas has the schema of each served version of a custom resource, and Generation that of its definition.
	Schemas    map[string]*Schema
	Generation int64
}
