package workloads

import (
	"fmt"
	"math"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/utils/ptr"

	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// FieldManager is the name under which Plimsoll writes.
const FieldManager = "plimsoll"

// The annotations that Helm puts on each object of a release.
const (
	ReleaseAnnotation          = "meta.helm.sh/release-name"
	ReleaseNamespaceAnnotation = "meta.helm.sh/release-namespace"
)

// HelmPolicyAnnotation has Helm leave an object that it no longer renders, if it is set to keep.
const HelmPolicyAnnotation = "helm.sh/resource-policy"

// Workload is one version of a workload. It is shared, and never changed once made.
type Workload struct {
	// ObjectMeta has the identity, the labels, the controller owner and the annotation that confirms a change.
	metav1.ObjectMeta
	Kind *Kind
	// Replicas is the desired count, and Observed the number of pods reported.
	Replicas, Observed int32
	Rollout
	// Selector selects the pods.
	Selector string
	// Orphans is set if a finalizer makes a deletion leave the pods, unless it asks otherwise.
	Orphans bool
	// DeletesClaims says whether a StatefulSet deletes the claims of the pods that a step down, or its deletion, takes.
	DeletesClaims struct{ WhenScaled, WhenDeleted bool }
	// Release is the Helm release that the workload says it is of, as NAMESPACE/NAME.
	Release string
	// Fence is the version of the ledger for which Plimsoll has just moved the workload's version, if it has.
	// It is known only of a workload that has come from FromWatch.
	Fence string
	// maxSurge is that of a Deployment which rolls, as a number or a percentage.
	maxSurge string

	// written is set if Replicas was written through /scale, so that its field is there even for a 0.
	written bool
	owners  []ownership
	digest  uint64
	// content is nil if only the outline is known, and outline is zero unless the workload has been packed.
	content *body
	outline outline
}

// Key identifies a workload.
type Key struct {
	Kind            schema.GroupKind
	Namespace, Name string
}

// Key returns the workload's identity.
func (w *Workload) Key() Key { return Key{w.Kind.GroupKind(), w.Namespace, w.Name} }

// Owner returns the controller owner, or nil.
func (w *Workload) Owner() *metav1.OwnerReference { return metav1.GetControllerOfNoCopy(w) }

// Ref names an object of any kind.
type Ref struct {
	Kind            schema.GroupVersionKind
	Namespace, Name string
}

// Key leaves the version out.
func (r Ref) Key() Key { return Key{r.Kind.GroupKind(), r.Namespace, r.Name} }

// OwnerRef names the controller owner, which the workload must have.
func (w *Workload) OwnerRef() Ref { return Ref{w.OwnerKind(), w.Namespace, w.Owner().Name} }

// OwnerKind is the kind of the controller owner, which the workload must have.
func (w *Workload) OwnerKind() schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(w.Owner().APIVersion, w.Owner().Kind)
}

// Written returns the workload as it is after Plimsoll has written a count.
func (w *Workload) Written(replicas int32, resourceVersion string) *Workload {
	next := *w
	next.Replicas, next.ResourceVersion, next.written = replicas, resourceVersion, true
	if replicas != w.Replicas {
		next.Unseen = true
	}
	return &next
}

// WithCountsOf returns the workload with the count, the status and the version of an earlier form of it. If
// there was none, the count is 0.
func (w *Workload) WithCountsOf(before *Workload) *Workload {
	next := *w
	if next.Replicas = 0; before != nil {
		next.Replicas, next.ResourceVersion, next.UID = before.Replicas, before.ResourceVersion, before.UID
		next.Observed, next.Rollout, next.Selector, next.CreationTimestamp = before.Observed, before.Rollout, before.Selector, before.CreationTimestamp
	}
	return &next
}

// Older reports whether one resourceVersion is known to precede another of the same resource.
func Older(a, b string) bool {
	order, err := resourceversion.CompareResourceVersion(a, b)
	return err == nil && order < 0
}

// Parse reads a workload from JSON.
func (k *Kind) Parse(data []byte) (*Workload, error) {
	obj := k.NewTyped()
	if obj == nil {
		obj = &unstructured.Unstructured{}
	}
	if err := json.Unmarshal(data, obj); err != nil {
		return nil, fmt.Errorf("reading a %s: %w", k.Kind, err)
	}
	return k.From(obj)
}

// FromWatch is From for a cache of all the cluster's workloads. It also finds out who owns the count, and
// packs the result. whole says of which StatefulSets and Deployments more than the outline is kept.
func (k *Kind) FromWatch(obj runtime.Object, whole func(*Workload) bool) (*Workload, error) {
	entries := obj.(metav1.Object).GetManagedFields()
	ShareMeta(obj.(metav1.Object))
	w, err := k.From(obj)
	if err != nil {
		return nil, err
	}
	w.owners, w.Fence = ownershipOf(entries, k), fenceOf(obj.(metav1.Object).GetAnnotations(), entries)
	return w.Packed(whole(w))
}

// From makes a Workload of a typed or unstructured object, which it uses up.
func (k *Kind) From(obj runtime.Object) (*Workload, error) {
	w := &Workload{Kind: k, content: &body{read: obj}}
	switch obj := obj.(type) {
	case *appsv1.StatefulSet:
		w.Replicas, w.Observed, w.Selector = ptr.Deref(obj.Spec.Replicas, 1), obj.Status.Replicas, selectorText(obj.Spec.Selector)
		w.Rollout = rolloutOfStatefulSet(obj)
		if policy := obj.Spec.PersistentVolumeClaimRetentionPolicy; policy != nil && len(obj.Spec.VolumeClaimTemplates) > 0 {
			w.DeletesClaims.WhenScaled = policy.WhenScaled == appsv1.DeletePersistentVolumeClaimRetentionPolicyType
			w.DeletesClaims.WhenDeleted = policy.WhenDeleted == appsv1.DeletePersistentVolumeClaimRetentionPolicyType
		}
	case *appsv1.Deployment:
		w.Replicas, w.Observed, w.Selector = ptr.Deref(obj.Spec.Replicas, 1), obj.Status.Replicas, selectorText(obj.Spec.Selector)
		w.Rollout, w.maxSurge = rolloutOfDeployment(obj), maxSurgeOf(obj.Spec.Strategy)
	case *unstructured.Unstructured:
		w.Replicas, w.Observed, w.Selector = countAt(obj.Object, k.ReplicasPath), countAt(obj.Object, k.ObservedPath), selectorAt(obj, k.SelectorPath)
		w.Rollout = rolloutOfCustom(obj, w.Observed)
	default:
		return nil, fmt.Errorf("a %T is not a workload", obj)
	}
	w.takeMeta(obj.(metav1.Object))
	return w, nil
}

func (w *Workload) takeMeta(obj metav1.Object) {
	w.ObjectMeta = metav1.ObjectMeta{
		Namespace: obj.GetNamespace(), Name: obj.GetName(), UID: obj.GetUID(), ResourceVersion: obj.GetResourceVersion(),
		GenerateName: obj.GetGenerateName(), Labels: obj.GetLabels(), CreationTimestamp: obj.GetCreationTimestamp(), DeletionTimestamp: obj.GetDeletionTimestamp(),
	}
	if owner := metav1.GetControllerOf(obj); owner != nil {
		w.OwnerReferences = []metav1.OwnerReference{*owner}
	}
	if value, ok := obj.GetAnnotations()[plimsoll.ConfirmScaleAnnotation]; ok {
		w.Annotations = map[string]string{plimsoll.ConfirmScaleAnnotation: strings.Clone(value[:min(len(value), MaxConfirmations+1)])}
	}
	if name, ok := obj.GetAnnotations()[ReleaseAnnotation]; ok {
		w.Release = obj.GetAnnotations()[ReleaseNamespaceAnnotation] + "/" + name
	}
	w.Orphans = slices.Contains(obj.GetFinalizers(), metav1.FinalizerOrphanDependents)
	w.digest = Digest(obj)
	obj.SetManagedFields(nil)
}

// countAt gives 0 for a count that is unset, as /scale does.
func countAt(object map[string]any, path []string) int32 {
	n, _, _ := unstructured.NestedInt64(object, path...)
	return int32(min(max(n, math.MinInt32), math.MaxInt32))
}

func selectorAt(obj *unstructured.Unstructured, path []string) string {
	value, _, _ := unstructured.NestedFieldNoCopy(obj.Object, path...)
	switch value := value.(type) {
	case string:
		return value
	case map[string]any:
		if plain, found, err := unstructured.NestedStringMap(obj.Object, path...); found && err == nil {
			return selectorText(&metav1.LabelSelector{MatchLabels: plain})
		}
		var selector metav1.LabelSelector
		if runtime.DefaultUnstructuredConverter.FromUnstructured(value, &selector) == nil {
			return selectorText(&selector)
		}
	}
	return ""
}

func selectorText(selector *metav1.LabelSelector) string {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return ""
	}
	return parsed.String()
}
