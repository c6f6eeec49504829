// Package findings finds autoscalers that are aimed at the wrong thing, and says where they belong.
package findings

import (
	"cmp"
	"fmt"
	"strings"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	autoscaling "github.com/plimsoll-io/plimsoll/pkg/apis/autoscaling/v1alpha1"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// HPAKind is the kind of a HorizontalPodAutoscaler.
var HPAKind = autoscalingv2.SchemeGroupVersion.WithKind("HorizontalPodAutoscaler")

// Autoscaler is what matters of an HPA or a ScaledObject.
type Autoscaler struct {
	corev1.ObjectReference
	// Ref is its target as it is stored, with the defaults filled in.
	Ref    Ref
	Target Target
	// Misaddressed is set if Ref is meant for a Scaler, and names a kind that does not exist.
	// Target is that Scaler then.
	Misaddressed bool
	// From is the target that its author wrote, if it has been redirected.
	From Ref
	// Counts are the counts that its spec can make it ask for. The first two are its minimum and its maximum.
	Counts []Count
	// Delegate is set on the HPA of a ScaledObject. The two are one autoscaler.
	Delegate bool
	// Release is the Helm release that would delete it, as NAMESPACE/NAME.
	Release string

	optedOut, adopted, deleting bool
	// paused is set on a ScaledObject that has no HPA for the time being.
	paused bool
	// pinned is the count at which a ScaledObject is paused, and restores is set if its deletion puts back an earlier one.
	pinned   *int32
	restores bool
	// repointed is set if it was redirected to another Scaler than the one that it has, as a copy may be.
	repointed bool
	// hpa names a ScaledObject's HPA, and claimsHPA is set if KEDA takes over one that has that name.
	hpa       string
	claimsHPA bool
}

func newAutoscaler(kind schema.GroupVersionKind, obj metav1.Object, ref Ref) *Autoscaler {
	annotations := obj.GetAnnotations()
	a := &Autoscaler{
		ObjectReference: workloads.Reference(kind, obj),
		Ref:             ref, Target: ref.in(obj.GetNamespace()), Misaddressed: ref.misaddressed(),
		From:     parseRef(annotations[plimsoll.RedirectedFromAnnotation]),
		optedOut: annotations[plimsoll.RedirectAnnotation] == "false", adopted: annotations[plimsoll.AdoptedAnnotation] == "true",
		deleting: obj.GetDeletionTimestamp() != nil,
	}
	if name := annotations[workloads.ReleaseAnnotation]; name != "" && annotations[workloads.HelmPolicyAnnotation] != "keep" {
		a.Release = annotations[workloads.ReleaseNamespaceAnnotation] + "/" + name
	}
	if a.Misaddressed {
		a.Target = ScalerTarget(a.Namespace, ref.Name)
	} else if a.From != (Ref{}) && a.Target.IsScaler() && ref.Name != cmp.Or(annotations[plimsoll.RedirectedToAnnotation], a.From.Name) {
		// What it was redirected from says nothing of this Scaler.
		a.From, a.repointed = Ref{}, true
	}
	return a
}

// Resource is where the autoscaler is read and written.
func (a *Autoscaler) Resource() schema.GroupVersionResource {
	return a.GroupVersionKind().GroupVersion().WithResource(strings.ToLower(a.Kind) + "s")
}

func (a *Autoscaler) takesOver(hpa *Autoscaler) bool {
	return a.claimsHPA && hpa.Kind == HPAKind.Kind && hpa.Name == a.hpa
}

// String names the autoscaler.
func (a *Autoscaler) String() string { return a.Kind + " " + a.Name }

// Count is a replica count in an autoscaler.
type Count struct {
	Field     string
	Value     int32
	Defaulted bool
}

func countOr(field string, value *int32, fallback int32) Count {
	if value == nil {
		return Count{Field: field, Value: fallback, Defaulted: true}
	}
	return Count{Field: field, Value: *value}
}

// Target is what an autoscaler scales. As for the controllers, the version makes no difference, and
// the kind may be in lower case.
type Target struct {
	Namespace, Name string
	kind            schema.GroupKind
}

func newTarget(namespace, name string, kind schema.GroupKind) Target {
	kind.Kind = strings.ToLower(kind.Kind)
	return Target{Namespace: namespace, Name: name, kind: kind}
}

// ScalerTarget is a Scaler as a target.
func ScalerTarget(namespace, name string) Target {
	return newTarget(namespace, name, autoscaling.GroupVersion.WithKind("Scaler").GroupKind())
}

// WorkloadTarget is a workload as a target.
func WorkloadTarget(w *workloads.Workload) Target {
	return newTarget(w.Namespace, w.Name, w.Kind.GroupKind())
}

// GroupTargets lists what an autoscaler can target to scale a group without its Scaler.
func GroupTargets(g *workloads.Group) (targets []Target) {
	if g.RunBy != (workloads.Key{}) {
		targets = append(targets, newTarget(g.RunBy.Namespace, g.RunBy.Name, g.RunBy.Kind))
	}
	if g.Entry != nil && g.Field() == workloads.Whole(g.Holder).Field() {
		targets = append(targets, WorkloadTarget(g.Holder))
	}
	return targets
}

// IsScaler reports whether the target is a Scaler.
func (t Target) IsScaler() bool { return t == ScalerTarget(t.Namespace, t.Name) }

// FromHPA reads an HPA.
func FromHPA(hpa *autoscalingv2.HorizontalPodAutoscaler) *Autoscaler {
	ref, owner := hpa.Spec.ScaleTargetRef, metav1.GetControllerOfNoCopy(hpa)
	a := newAutoscaler(HPAKind, hpa, Ref{APIVersion: ref.APIVersion, Kind: ref.Kind, Name: ref.Name})
	a.Counts = []Count{countOr("spec.minReplicas", hpa.Spec.MinReplicas, 1), {Field: "spec.maxReplicas", Value: hpa.Spec.MaxReplicas}}
	a.Delegate = owner != nil && schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind() == ScaledObjectKind.GroupKind()
	return a
}

// ParseHPA reads an autoscaling/v2 HPA from JSON.
func ParseHPA(data []byte) (*Autoscaler, error) {
	var hpa autoscalingv2.HorizontalPodAutoscaler
	if err := json.Unmarshal(data, &hpa); err != nil {
		return nil, fmt.Errorf("reading an HPA: %w", err)
	}
	return FromHPA(&hpa), nil
}

// FromObject reads an autoscaling/v2 HPA or a ScaledObject.
func FromObject(obj *unstructured.Unstructured) (*Autoscaler, error) {
	data, err := obj.MarshalJSON()
	if err != nil {
		return nil, err
	} else if obj.GetKind() == HPAKind.Kind {
		return ParseHPA(data)
	}
	return ParseScaledObject(data)
}
