package lint

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"unicode"

	"golang.org/x/text/width"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/plimsoll-io/plimsoll/internal/cluster/discover"
	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/model/inventory"
	"github.com/plimsoll-io/plimsoll/internal/model/templates"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// DefaultOwnNamespace is where Plimsoll runs, as far as lint can know.
const DefaultOwnNamespace = "plimsoll-system"

// gather puts the files' objects in the snapshot, with the roles that templates would generate.
func (a across) gather(ctx context.Context) error {
	inCluster, owners := a.Find, map[*object]*unstructured.Unstructured{}
	a.Find = func(ctx context.Context, ref workloads.Ref) (*unstructured.Unstructured, error) {
		if obj := a.objects[identity{ref.Kind.GroupKind(), ref.Namespace, ref.Name}]; obj != nil {
			if owners[obj] == nil {
				owners[obj] = obj.content()
			}
			return owners[obj], nil
		} else if inCluster == nil {
			return nil, bounds.UnavailableError(fmt.Sprintf("%s %s is not in the input", ref.Kind.Kind, ref.Name))
		}
		return inCluster(ctx, ref)
	}
	kinds, custom := a.Kinds(), a.customKinds()
	for _, role := range a.Inventory.AllRoles() {
		kinds.Insert(workloads.KindsOf(role.Spec.Workloads)...)
	}
	var declared []*workloads.Workload
	spelt := map[schema.GroupKind]string{}
	for kind := range kinds {
		spelt[loosely(kind)] = kind.Kind
	}
	for id, obj := range a.objects {
		if !kinds.Has(id.kind) {
			if meant := spelt[loosely(id.kind)]; meant != "" {
				a.problem(a.about(id, "kind", fmt.Sprintf("is %q, so it was left out", id.kind.Kind), "Did you mean "+meant+"?").because(ReasonUnreadable))
			}
			continue
		}
		if w := a.readWorkload(id, obj, cmp.Or(workloads.Builtin(id.kind), custom[id.kind.WithVersion(obj.version)], workloads.Conventional(id.kind.WithVersion(obj.version), ""))); w != nil {
			declared = append(declared, w)
		}
	}
	for _, role := range a.roles {
		if stored := a.Inventory.Role(role.Namespace, role.Name); stored != nil {
			role.Status = stored.Status
		}
		a.Inventory.PutRole(role)
	}
	for _, w := range declared {
		if err := a.checkStep(ctx, w); err != nil {
			return err
		}
	}
	for _, w := range declared {
		a.Inventory.SetWorkload(w)
	}
	for _, role := range a.roles {
		a.standIn(role)
	}
	for _, autoscaler := range a.autoscalers {
		a.PutAutoscaler(autoscaler)
	}
	for _, t := range a.allTemplates() {
		a.expand(t)
	}
	return nil
}

// loosely gives a kind without regard to case, width and punctuation.
func loosely(kind schema.GroupKind) schema.GroupKind {
	kind.Kind = strings.TrimFunc(strings.ToLower(width.Fold.String(kind.Kind)), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	return kind
}

// customKinds reads the paths behind /scale from the definitions in the files.
func (a across) customKinds() map[schema.GroupVersionKind]*workloads.Kind {
	kinds := map[schema.GroupVersionKind]*workloads.Kind{}
	for id, obj := range a.objects {
		var crd apiextensionsv1.CustomResourceDefinition
		if id.kind != apiextensionsv1.Kind("CustomResourceDefinition") || json.Unmarshal(obj.json, &crd) != nil {
			continue
		}
		for _, version := range crd.Spec.Versions {
			kind := workloads.Conventional(schema.GroupVersionKind{Group: crd.Spec.Group, Version: version.Name, Kind: crd.Spec.Names.Kind}, "")
			discover.ScalePaths(&crd, kind)
			kinds[kind.GroupVersionKind] = kind
		}
	}
	return kinds
}

func (a across) readWorkload(id identity, obj *object, kind *workloads.Kind) *workloads.Workload {
	w, err := kind.Parse(obj.json)
	if err == nil {
		w, err = w.Packed(true)
	}
	if err != nil {
		a.problem(a.about(id, "", err.Error(), "Correct the value.").because(ReasonUnreadable))
		return nil
	}
	if errs := apivalidation.NameIsDNSSubdomain(id.name, w.Name == ""); len(errs) > 0 {
		a.problem(a.about(id, "metadata.name", "is missing or not valid, so the object was left out", "Use lower-case letters, digits, hyphens and dots.").because(ReasonUnreadable))
		return nil
	}
	if err := w.CheckConfirmations(); err != nil {
		a.problem(a.about(id, err.Field, err.Detail, "Correct the value."))
	}
	if count, _, _ := unstructured.NestedFieldNoCopy(obj.content().Object, kind.ReplicasPath...); count == nil {
		if running := a.Inventory.Workload(w.Key()); running != nil {
			w.Replicas = running.Replicas
		} else {
			a.undeclared.Insert(w.Key())
		}
	}
	return w
}

// standIn makes up the workload of a role that names one. An operator will create it, and
// the role says enough to check its autoscalers.
func (a across) standIn(role *plimsoll.ScalingRole) {
	key := workloads.Key{Kind: workloads.KindOf(role.Spec.Workloads), Namespace: role.Namespace, Name: role.Spec.Workloads.Name}
	if key.Name == "" || a.Live || role.Spec.Workloads.Counts != nil || a.Inventory.Workload(key) != nil {
		return
	}
	w := &workloads.Workload{Kind: workloads.Conventional(key.Kind.WithVersion(""), "")}
	w.Namespace, w.Name = key.Namespace, key.Name
	a.Inventory.PutWorkload(w)
	a.undeclared.Insert(key)
}

func (a across) expand(t *plimsoll.ScalingRoleTemplate) {
	id, selection, matched := identity{templateKind.GroupKind(), "", t.Name}, inventory.Select(t.Spec.Role.Workloads), false
	for _, namespace := range a.Inventory.Namespaces() {
		known, ok := a.NamespaceLabels[namespace]
		if obj := a.objects[identity{schema.GroupKind{Kind: "Namespace"}, "", namespace}]; obj != nil {
			known, ok = obj.content().GetLabels(), true
		}
		known = labels.Merge(known, labels.Set{corev1.LabelMetadataName: namespace})
		for _, w := range a.Inventory.Selected(namespace, selection) {
			matched = matched || templates.MayMatch(t, w)
			if role := templates.Pending(t, w, templates.Namespace{Name: namespace, Labels: known, Own: namespace == DefaultOwnNamespace}, &a.Inventory); role != nil {
				a.Inventory.PutRole(role)
				a.generated[role] = t
			} else if !ok && t.Spec.NamespaceSelector != nil {
				a.unchecked(a.about(id, "spec.namespaceSelector", "the labels of namespace "+namespace+" are not in the input", ""))
			}
		}
	}
	if !matched && !a.isAssumed(t) {
		a.unchecked(a.about(id, "spec.role.workloads", a.nothingMatches(), ""))
	}
}
