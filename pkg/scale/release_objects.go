package scale

// This file finds the objects of a Helm release that concern a role, and that the record's writer may change.

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/plimsoll-io/plimsoll/internal/cluster/lookup"
	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/model/findings"
	"github.com/plimsoll-io/plimsoll/internal/model/helm"
	"github.com/plimsoll-io/plimsoll/internal/model/templates"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// Release is a record of a Helm release, as the guard sees it. Anybody who may create a Secret can write one.
type Release struct {
	*helm.Record
	// Secret names the record, as NAMESPACE/NAME.
	Secret string
	Writer authenticationv1.UserInfo
	DryRun bool
	// Guarded reports whether the guard sees a namespace.
	Guarded func(namespace string) bool
}

// Authorizer asks kube-apiserver whether a user may do something.
type Authorizer interface {
	May(context.Context, authenticationv1.UserInfo, authorizationv1.ResourceAttributes) (bool, error)
}

// UnreadableError says why a record cannot be judged, and never will.
type UnreadableError struct{ Cause error }

func (e UnreadableError) Error() string { return e.Cause.Error() }

// Gathered is a release with those of its objects that concern a role.
type Gathered struct {
	Release
	// Enforcer is a role that enforces on an object whose count the release may change, or nil. Unless it is judged, such a release
	// may be refused halfway.
	Enforcer *plimsoll.ScalingRole
	parts    []*part
}

// part is what a release has in one namespace.
type part struct {
	namespace string
	objects   []*released
	// rendered are the roles that the release has, and that its writer may write.
	rendered []*plimsoll.ScalingRole
	// drivers has the new autoscaler, or nil, of each workload whose autoscaler the release changes.
	drivers map[workloads.Key]*workloads.Driver
}

// released is an object that the release has or had.
type released struct {
	kind     *workloads.Kind
	name     string
	rendered *unstructured.Unstructured
	// form is the rendered one, and cached the stored one. Either may be nil.
	form, cached *workloads.Workload
	generated    []*plimsoll.ScalingRole
	roles        []*plimsoll.ScalingRole
}

// mayChangeCount takes any edit of an operator's resource for one of its counts.
func (o *released) mayChangeCount() bool {
	return o.kind.NewTyped() == nil || bounds.Write{Before: o.cached, After: o.form}.ChangesCount()
}

// rights remembers what a user may do, during one request.
type rights struct {
	Authorizer
	user  authenticationv1.UserInfo
	known map[authorizationv1.ResourceAttributes]bool
}

// may asks first about all the namespace's objects, which is mostly enough.
func (r *rights) may(ctx context.Context, what authorizationv1.ResourceAttributes) (_ bool, err error) {
	for _, what.Name = range []string{"", what.Name} {
		allowed, known := r.known[what]
		if !known {
			if allowed, err = r.May(ctx, r.user, what); err != nil {
				return false, err
			}
		}
		if r.known[what] = allowed; allowed {
			return true, nil
		}
	}
	return false, nil
}

// mayChange takes either verb, since Helm patches.
func (r *rights) mayChange(ctx context.Context, kind *workloads.Kind, namespace, name string) (bool, error) {
	what := authorizationv1.ResourceAttributes{Verb: "update", Group: kind.Group, Resource: kind.Resource, Namespace: namespace, Name: name}
	if allowed, err := r.may(ctx, what); allowed || err != nil {
		return allowed, err
	}
	what.Verb = "patch"
	return r.may(ctx, what)
}

const roleKind = "ScalingRole"

// Gather goes by the cache, which is enough to tell that most releases concern no role. If a read fails, it still gives the Enforcer.
func (s *Releases) Gather(ctx context.Context, r Release) (g Gathered, err error) {
	g.Release = r
	named, kinds := s.writer.lookups.NamedKinds(), []string{roleKind, findings.HPAKind.Kind, findings.ScaledObjectKind.Kind}
	for kind := range named {
		kinds = append(kinds, kind.Kind)
	}
	if len(named) == 0 {
		return g, nil
	}
	rendered, err := r.Objects(ctx, kinds)
	if err != nil {
		return g, UnreadableError{err}
	}
	all, roles := map[workloads.Key]*released{}, map[string][]*unstructured.Unstructured{}
	for _, w := range s.writer.lookups.OfRelease(r.ID()) {
		all[w.Key()] = &released{kind: w.Kind, name: w.Name}
	}
	for _, object := range rendered {
		if gk := object.GroupVersionKind().GroupKind(); gk.Group == plimsoll.GroupVersion.Group && gk.Kind == roleKind {
			roles[object.GetNamespace()] = append(roles[object.GetNamespace()], object)
		} else if named.Has(gk) && s.writer.lookups.Kind(ctx, gk) != nil {
			o := &released{kind: s.writer.lookups.Kind(ctx, gk), name: object.GetName(), rendered: object}
			if o.form, err = helm.Parse(o.kind, object); err != nil {
				return g, UnreadableError{err}
			}
			all[o.form.Key()] = o
		}
	}
	var parts []*part
	var failed error
	allowed := &rights{s.authorizer, r.Writer, map[authorizationv1.ResourceAttributes]bool{}}
	for _, key := range slices.SortedFunc(maps.Keys(all), func(a, b workloads.Key) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Kind.Kind, b.Kind.Kind), cmp.Compare(a.Name, b.Name))
	}) {
		o := all[key]
		if !r.Guarded(key.Namespace) || !named.Has(key.Kind) {
			continue
		}
		concerns, err := s.concerns(ctx, key, o, allowed)
		if (concerns || err != nil) && g.Enforcer == nil && o.mayChangeCount() {
			g.Enforcer = s.writer.lookups.In(key.Namespace, lookup.Cached).Enforcer(o.roles)
		}
		if failed = cmp.Or(failed, err); failed != nil || !concerns {
			continue
		}
		if len(parts) == 0 || parts[len(parts)-1].namespace != key.Namespace {
			parts = append(parts, &part{namespace: key.Namespace})
			parts[len(parts)-1].rendered, failed = s.writable(ctx, roles[key.Namespace], named, allowed)
		}
		parts[len(parts)-1].objects = append(parts[len(parts)-1].objects, o)
	}
	if failed != nil {
		return g, failed
	}
	autoscalers := autoscalersIn(rendered)
	for _, p := range parts {
		s.noteDrivers(r, p, autoscalers)
	}
	g.parts = parts
	return g, nil
}

// concerns fills in an object's roles, and reports whether it has any and may be changed.
func (s *Releases) concerns(ctx context.Context, key workloads.Key, o *released, allowed *rights) (_ bool, err error) {
	l := s.writer.lookups.In(key.Namespace, lookup.Cached)
	if o.cached, err = l.Recent(ctx, key); err != nil || o.cached == nil && o.form == nil {
		return false, err
	}
	o.roles, o.generated, err = l.RolesOf(ctx, bounds.Write{Before: o.cached, After: o.form})
	if unknown := (lookup.UnknownError{}); errors.As(err, &unknown) {
		o.roles = unknown.Roles
	}
	if err != nil || len(o.roles) == 0 {
		return false, err
	}
	return allowed.mayChange(ctx, o.kind, key.Namespace, key.Name)
}

// writable gives those of a release's roles that its writer could store. The chart's policy asks for the right on the workloads too.
func (s *Releases) writable(ctx context.Context, rendered []*unstructured.Unstructured, kinds sets.Set[schema.GroupKind], allowed *rights) (roles []*plimsoll.ScalingRole, err error) {
	for _, object := range rendered {
		var role plimsoll.ScalingRole
		if runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &role) != nil {
			continue
		}
		stored, err := s.writer.lookups.In(role.Namespace, lookup.Live).Role(ctx, role.Namespace, role.Name)
		if err != nil {
			return nil, err
		}
		onRole := authorizationv1.ResourceAttributes{Verb: "create", Group: plimsoll.GroupVersion.Group, Resource: "scalingroles", Namespace: role.Namespace}
		// Of the metadata, only the name is taken from the manifest.
		if role.ObjectMeta = (metav1.ObjectMeta{}); stored != nil {
			role.ObjectMeta, onRole.Verb, onRole.Name = stored.ObjectMeta, "update", stored.Name
		}
		role.Namespace, role.Name, role.Spec.DirectWrites = object.GetNamespace(), object.GetName(), cmp.Or(role.Spec.DirectWrites, plimsoll.DirectWritesDeny)
		named := workloads.KindOf(role.Spec.Workloads)
		if _, generated := templates.GeneratedFor(&role); generated || !kinds.Has(named) || s.writer.lookups.Kind(ctx, named) == nil {
			continue
		}
		kind := s.writer.lookups.Kind(ctx, named)
		onWorkloads := authorizationv1.ResourceAttributes{Verb: "update", Group: kind.Group, Resource: kind.Resource, Namespace: role.Namespace, Name: role.Spec.Workloads.Name}
		if role.Spec.Workloads.Counts == nil {
			onWorkloads.Subresource = "scale"
		}
		may, err := allowed.may(ctx, onRole)
		for _, right := range append(rightsToRead(&role), onWorkloads) {
			if may {
				may, err = allowed.may(ctx, right)
			}
		}
		if err != nil {
			return nil, err
		} else if may {
			roles = append(roles, &role)
		}
	}
	return roles, nil
}

// rightsToRead lists what the author of a role needs for its probe and its related objects.
func rightsToRead(role *plimsoll.ScalingRole) (rights []authorizationv1.ResourceAttributes) {
	if role.Spec.Probe != nil {
		rights = append(rights, authorizationv1.ResourceAttributes{Verb: "get", Resource: "pods", Subresource: "proxy", Namespace: role.Namespace})
	}
	for _, related := range role.Spec.Related {
		kind := schema.FromAPIVersionAndKind(related.APIVersion, related.Kind)
		resource, _ := meta.UnsafeGuessKindToResource(kind)
		rights = append(rights, authorizationv1.ResourceAttributes{Verb: "get", Group: kind.Group, Resource: resource.Resource, Namespace: role.Namespace})
	}
	return rights
}
